import pg from "pg";
import { type Bound, exchangeBytes } from "./exchange-bytes.ts";

/**
 * Two statements as one transaction in one round trip: `lock`, and then `work`, whose one row it gives. Postgres
 * commits at the end of the exchange, and pg resolves only then.
 */
export function runLocked(client: pg.Client, lock: Bound, work: Bound): Promise<string[]> {
  const unsent = [exchangeBytes(lock, work)];
  return new Promise((resolve, reject) => {
    let row: string[] = [];
    const query = new pg.Query("", (error) => (error ? reject(error) : resolve(row)));
    // pg's own queries each end their transaction. These are the methods by which it lets a query do otherwise.
    const exchange = {
      // It must let go of the batch: Node 24 keeps a query until the next full collection, by pg's own callback.
      submit: ({ stream }: pg.Connection) => void stream.write(unsent.pop()),
      handleDataRow(message: { fields: string[] }): void {
        row = message.fields;
      },
      handleCommandComplete(): void {},
    };
    client.query(Object.assign(query, exchange));
  });
}
