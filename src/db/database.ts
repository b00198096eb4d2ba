import pg from "pg";
import type { Logger } from "../base/logger.ts";
import { Refusal } from "../base/refusal.ts";

const CONNECTION: pg.ClientConfig = {
  application_name: "countersign",
  connectionTimeoutMillis: 5_000,
  // A server that has gone silent must become a refusal, not a caller who waits for ever.
  query_timeout: 30_000,
  keepAlive: true,
};

/** Reads, and writes that are not worth an audit event, such as renewing a lease. */
export class Database {
  readonly #url: string;
  readonly #pool: pg.Pool;

  constructor(url: string, logger: Logger) {
    this.#url = url;
    this.#pool = new pg.Pool({ ...CONNECTION, connectionString: url, max: 10 });
    this.#pool.on("error", (err) => logger.warn({ err }, "an idle database connection was lost"));
  }

  async query<Row extends object>(sql: string, values: unknown[] = []): Promise<Row[]> {
    try {
      return (await this.#pool.query<Row & pg.QueryResultRow>(sql, values)).rows;
    } catch (error) {
      throw refusalIfOutage(error);
    }
  }

  /**
   * For a read that walks an index in order and stops early. Postgres takes every business ID to have few events,
   * and would otherwise fetch and sort the whole of a large case for each page of it.
   */
  async walkIndex<Row extends object>(sql: string, values: unknown[]): Promise<Row[]> {
    let client: pg.PoolClient | undefined;
    try {
      client = (await this.#pool.connect()).on("error", ignore);
      await client.query(
        "begin; set local enable_bitmapscan = off; set local enable_seqscan = off; set local jit = off",
      );
      const { rows } = await client.query<Row & pg.QueryResultRow>(sql, values);
      await client.query("commit");
      client.off("error", ignore).release();
      return rows;
    } catch (error) {
      client?.release(true);
      throw refusalIfOutage(error);
    }
  }

  /** A connection outside the pool, for session state. Its owner listens for `end` and closes it. */
  async connect(options: pg.ClientConfig = {}): Promise<pg.Client> {
    const client = new pg.Client({ ...CONNECTION, connectionString: this.#url, ...options });
    client.on("error", ignore);
    await client.connect();
    return client;
  }

  close(): Promise<void> {
    return this.#pool.end();
  }
}

/** A connection's error also reaches whichever query is under way, and `end` follows it. */
function ignore(): void {}

function refusalIfOutage(error: unknown): unknown {
  return isOutage(error) ? databaseUnavailable(error) : error;
}

// SQLSTATE classes: connection, sign-in, resources, operator intervention, system. 25006: read-only.
const OUTAGE_STATES = /^(08|28|53|57|58|25006|25P03|55P03)/;

/** Tells a server that cannot be used now from a statement that is wrong. */
export function isOutage(error: unknown): boolean {
  return !(error instanceof pg.DatabaseError) || OUTAGE_STATES.test(error.code ?? "");
}

export function databaseUnavailable(cause: unknown): Refusal {
  return new Refusal("unavailable", "The gateway cannot reach its database, so it can do nothing now.", {
    cause,
    retryAfterSeconds: 1,
  });
}
