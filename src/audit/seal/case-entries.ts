import type { Database } from "../../db/database.ts";
import { linksOf } from "../cases.ts";
import type { LogEntry } from "../event.ts";
import { ERASURE, erasedBy } from "../verify/contents.ts";
import { objectIn } from "../verify/verdict.ts";

const PAGE_EVENTS = 200;
const PAGE_BYTES = 4 * 1024 * 1024;

interface CaseEntry {
  seq: number;
  entry: Partial<LogEntry>;
  /** As it is stored: `{"salt":…,"content":…}`. */
  content: string | undefined;
  /** It had content, and has none now. */
  emptied: boolean;
}

interface Row {
  seq: number;
  body: string;
  content: string | null;
  emptied: boolean;
  /** Read only because it is an erasure in a case that a task was linked from. */
  foreign: boolean;
}

// `like` only narrows the rows down. What counts is their parsed type.
const PAGE = `
  with events as (
    (select seq, body, false as foreign from audit_events
      where business_id = $1 and seq > $2 and seq <= $3 order by seq limit $4)
    union
    select linked.* from unnest($5::text[]) source, lateral (
      select seq, body, task_id is null or task_id::text <> all ($6) from audit_events
       where business_id = source and seq > $2 and seq <= $3
         and (task_id::text = any ($6) or body like '%"${ERASURE}"%') order by seq limit $4
    ) linked
    order by seq limit $4
  ), page as (
    select seq, events.body, events.foreign, content.seq is null as emptied, case when $7 then content.body end as content,
           sum(octet_length(content.body)) over (order by seq rows between unbounded preceding and 1 preceding) as before
      from events left join lateral (select * from audit_contents where seq = events.seq limit 1) content using (seq)
  )
  select seq::float8, body, content, emptied, page.foreign from page
   where not $7 or coalesce(before, 0) < ${PAGE_BYTES} order by page.seq`;

/**
 * A case's entries up to `through`, oldest first: those filed under it, those of tasks that were linked to it,
 * and the erasures of either.
 */
export async function* caseEntries(
  database: Database,
  businessId: string,
  { through, withContent }: { through: number; withContent: boolean },
): AsyncGenerator<CaseEntry> {
  const { sources, taskIds } = await linksOf(database, businessId, through);
  const emptiedSoFar = new Set<number>();
  for (let after = 0; ; ) {
    const values = [businessId, after, through, PAGE_EVENTS, sources, taskIds, withContent];
    const rows = await database.walkIndex<Row>(PAGE, values);
    if (rows.length === 0) return;
    for (const row of rows) {
      after = row.seq;
      const entry = objectIn<LogEntry>(row.body);
      if (row.foreign && !erasedBy(entry.event ?? {}).some((seq) => emptiedSoFar.has(seq))) continue;
      const emptied = row.emptied && entry.event?.contentDigest !== undefined;
      if (emptied && sources.length > 0) emptiedSoFar.add(row.seq);
      yield { seq: row.seq, entry, content: row.content ?? undefined, emptied };
    }
  }
}
