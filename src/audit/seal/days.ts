import type { Database } from "../../db/database.ts";

/** A finished UTC day holds the events after `previousSize`, up to `size`. */
interface Day {
  day: string;
  previousSize: number;
  size: number;
}

// An entry ends with its time: `…,"time":"2027-01-02T09:30:00.000Z"}`.
const DAY_OF_ENTRY = "left(right(body, 26), 10)";

/** The day after `after`, or the log's first. There is none until it is over and sealed. */
export async function finishedDay(
  database: Database,
  after: string | undefined,
  sealed: number,
): Promise<Day | undefined> {
  // The minute's grace is for a batch that took its time before midnight and committed after.
  const [next] = await database.query<Omit<Day, "size"> & { size: number | null; head: number }>(
    `with next (day) as (
       select coalesce($1::date + 1, (select ${DAY_OF_ENTRY}::date from audit_events where seq = 1))
     )
     select to_char(next.day, 'YYYY-MM-DD') as day, audit_days.size::float8,
            coalesce((select size from audit_days where day = next.day - 1), 0)::float8 as "previousSize",
            (select seq from audit_head)::float8 as head
       from next left join audit_days using (day)
      where next.day < ((now() - interval '1 minute') at time zone 'utc')::date`,
    [after],
  );
  if (!next) return undefined;
  const { day, previousSize, size, head } = next;
  if (size !== null) return size <= sealed ? { day, previousSize, size } : undefined;

  // Events take their time under the lock that numbers them, so no index on time is needed.
  let [last, limit] = [previousSize, head];
  while (last < limit) {
    const middle = Math.ceil((last + limit) / 2);
    const sql = `select from audit_events where seq = $1 and ${DAY_OF_ENTRY} <= $2`;
    if ((await database.query(sql, [middle, day])).length > 0) last = middle;
    else limit = middle - 1;
  }
  await database.query("insert into audit_days (day, size) values ($1, $2) on conflict do nothing", [
    day,
    last,
  ]);
  return finishedDay(database, after, sealed);
}
