import type { Reseal } from "../base/encryption.ts";
import { pagesOf, type Queries } from "../db/transaction.ts";
import type { TaskRecord } from "./record.ts";

/** Encrypts every task's webhooks under another key. */
export async function resealWebhooks(transaction: Queries, reseal: Reseal): Promise<void> {
  const sql = `select id, record from tasks where strpos(record, '"webhooks":[{') > 0 for update`;
  for await (const rows of pagesOf<{ id: string; record: string }>(transaction, sql)) {
    const records = rows.map(({ id, record }) => {
      const task: Partial<TaskRecord> = JSON.parse(record);
      const webhooks = task.webhooks?.map((webhook) => ({ ...webhook, sealed: reseal(id, webhook.sealed) }));
      return JSON.stringify({ ...task, webhooks });
    });
    // A new version, so that a replica which read the task earlier cannot write the old text back.
    await transaction.query(
      `update tasks set version = version + 1, record = next.record
         from unnest($1::uuid[], $2::text[]) next (id, record) where tasks.id = next.id`,
      [rows.map(({ id }) => id), records],
    );
  }
}
