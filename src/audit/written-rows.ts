import type { Change } from "./step.ts";

/** What a batch writes so far. It is one statement, whose parts do not see each other's writes. */
export class WrittenRows {
  readonly #keysByTable = new Map<string, Set<string>>();

  /** A row cannot be written twice, and a check would pass on what an earlier step has already changed. */
  clashWith(changes: readonly Change[]): boolean {
    return changes.some(({ statement, key }) => {
      const keys = this.#keysByTable.get(statement.table);
      return keys !== undefined && (statement.readOnly || keys.has(key));
    });
  }

  add(changes: readonly Change[]): void {
    for (const { statement, key } of changes) {
      if (statement.readOnly) continue;
      const keys = this.#keysByTable.get(statement.table) ?? new Set();
      this.#keysByTable.set(statement.table, keys.add(key));
    }
  }
}
