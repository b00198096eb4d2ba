import pg from "pg";
import { bindMessage, type Parameter } from "./bind-message.ts";

/** A prepared statement, by name, with its parameters. */
interface Bound {
  statement: string;
  values: Parameter[];
}

/**
 * Two statements as one transaction in one round trip: `lock`, and then `work`, whose one row it gives. Postgres
 * commits at the end of the exchange, and pg resolves only then.
 */
export function runLocked(client: pg.Client, lock: Bound, work: Bound): Promise<string[]> {
  return new Promise((resolve, reject) => {
    let row: string[] = [];
    const query = new pg.Query("", (error) => (error ? reject(error) : resolve(row)));
    // pg's own queries each end their transaction. These are the methods by which it lets a query do otherwise.
    const exchange = {
      submit: (connection: pg.Connection) => send(connection, lock, work),
      handleDataRow(message: { fields: string[] }): void {
        row = message.fields;
      },
      handleCommandComplete(): void {},
    };
    client.query(Object.assign(query, exchange));
  });
}

function send(connection: pg.Connection, lock: Bound, work: Bound): void {
  connection.stream.cork();
  // The values go first, so that a client that stalls while sending them does not hold the lock. A statement
  // that writes takes its snapshot when it is executed, so it still sees all that the lock's last holder did.
  connection.stream.write(bindMessage("work", work.statement, work.values));
  connection.stream.write(bindMessage("", lock.statement, lock.values));
  connection.execute(null, true);
  connection.execute({ portal: "work" }, true);
  connection.sync();
  connection.stream.uncork();
}
