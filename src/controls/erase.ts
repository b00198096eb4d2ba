import { ERASED, nameless } from "../audit/erased.ts";
import { type Change, defineChange } from "../audit/step.ts";
import type { Database } from "../db/database.ts";
import { ADVANCE, type Freeze } from "./freeze-rows.ts";

const rewriteRow = defineChange<{ id: string; record: string }>({
  name: "erase_freeze",
  table: "freezes",
  columns: "id uuid, record text",
  key: "id",
  sql: (rows) =>
    `update freezes set record = next.record from ${rows} next where freezes.id = next.id returning next.id`,
});

/** A freeze stays in force without its reason. */
export async function eraseFreeze(database: Database, id: string): Promise<Change[]> {
  const [row] = await database.query<{ record: string }>("select record from freezes where id = $1", [id]);
  if (!row) return [];
  const freeze: Freeze = JSON.parse(row.record);
  const record = JSON.stringify({ ...freeze, reason: ERASED, frozenBy: nameless(freeze.frozenBy) });
  return [ADVANCE, rewriteRow({ id, record })];
}
