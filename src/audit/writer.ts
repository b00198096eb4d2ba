import type pg from "pg";
import type { Database } from "../db/database.ts";
import { DURABLE_COMMITS } from "../db/transaction.ts";
import { batchQuery, TAKE_NUMBERS } from "./batch.ts";
import type { EncodedStep } from "./encode.ts";
import { runLocked } from "./locked-query.ts";

const SESSION = `
  ${DURABLE_COMMITS};
  set default_transaction_isolation = 'read committed';
  -- A replica that vanishes within a batch's last few bytes holds the lock until Postgres notices.
  set tcp_keepalives_idle = 5; set tcp_keepalives_interval = 2; set tcp_keepalives_count = 3;
  select set_config(name, '30s', false) from pg_settings where name = 'transaction_timeout';
  -- Every statement finds its rows by key, so it is planned once and not for each batch.
  set plan_cache_mode = force_generic_plan;
  set enable_seqscan = off; set enable_hashjoin = off; set enable_mergejoin = off; set jit = off;
  -- Its default compression would take most of Postgres's time for a large message.
  select set_config(name, 'lz4', false) from pg_settings where name = 'default_toast_compression' and 'lz4' = any (enumvals);
  prepare take_numbers as ${TAKE_NUMBERS}`;

/** A plan made while a table held next to nothing walks all of it, and must not outlive that by long. */
export const STEPS_PER_PLAN = 8_000;

/** Is asked before anything is written on a new connection, which may lead to another database than the last. */
export type Vet = (connection: pg.Client) => Promise<void>;

/** One connection on which batches are written. */
export class Writer {
  readonly #client: pg.Client;
  readonly #prepared = new Map<string, Promise<unknown>>();
  #tableId: string | undefined;
  #stepsOnPlans = 0;

  static async open(database: Database, vet: Vet | undefined, onEnd: () => void): Promise<Writer> {
    const client = await database.connect({ pipeline: true });
    const writer = new Writer(client.once("end", onEnd));
    try {
      await client.query(SESSION);
      await vet?.(client);
    } catch (error) {
      writer.destroy();
      throw error;
    }
    return writer;
  }

  private constructor(client: pg.Client) {
    this.#client = client;
  }

  /** Commits the steps, or none of them. Gives the number of the log's last event. */
  async write(steps: readonly EncodedStep[]): Promise<number> {
    const { name, text, events, values } = batchQuery(steps);
    this.#renewPlansAfter(steps.length);
    const prepared = this.#prepared.get(name) ?? this.#prepare(name, text);
    const lock = { statement: "take_numbers", values: [String(events)] };
    const written = runLocked(this.#client, lock, { statement: name, values });
    // If it could not be prepared, that error names the cause.
    const [seq, tableId] = await written.catch((error) => prepared.then(() => Promise.reject(error)));
    // pg_restore --clean replaces the tables and leaves connections open. Nothing may act on such a commit.
    this.#tableId ??= tableId;
    if (tableId !== this.#tableId) throw new Error("the log's tables were replaced");
    return Number(seq);
  }

  end(): Promise<void> {
    return this.#client.end();
  }

  destroy(): void {
    this.#client.connection.stream.destroy();
  }

  #renewPlansAfter(steps: number): void {
    this.#stepsOnPlans += steps;
    if (this.#stepsOnPlans < STEPS_PER_PLAN) return;
    this.#stepsOnPlans = 0;
    // Only a lost connection can fail it, and the batch behind it reports that.
    this.#client.query("discard plans").catch(() => {});
  }

  #prepare(name: string, text: string): Promise<unknown> {
    const preparing = this.#client.query(`prepare ${name} as ${text}`);
    this.#prepared.set(name, preparing);
    preparing.catch(() => this.#prepared.delete(name));
    return preparing;
  }
}
