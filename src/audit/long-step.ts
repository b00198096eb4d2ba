import type { Database } from "../db/database.ts";
import { inTransaction, type Queries } from "../db/transaction.ts";
import { batchQuery, TAKE_NUMBERS } from "./batch.ts";
import { encodeStep } from "./encode.ts";
import type { NewEvent } from "./event.ts";

/**
 * Commits an operator's command that is too large for a batch together with the event that it gives. Nothing else
 * is written to the log meanwhile.
 */
export function commitLongStep<Event extends NewEvent>(
  database: Database,
  work: (transaction: Queries) => Promise<Event>,
): Promise<Event> {
  return inTransaction(database, async (transaction) => {
    // First, as every batch does, so that the two cannot deadlock.
    await transaction.query(TAKE_NUMBERS, [1]);
    const event = await work(transaction);
    const { text, values } = batchQuery([encodeStep({ events: [event] })]);
    await transaction.query(text, values);
    return event;
  });
}
