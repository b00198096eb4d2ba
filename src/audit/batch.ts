import pg from "pg";
import { type Column, parseColumns, type Values } from "./columns.ts";
import type { EncodedEvent, EncodedStep } from "./encode.ts";
import type { Parameter } from "./exchange-bytes.ts";
import type { Change, DefinedStatement } from "./step.ts";

const EVENT_COLUMNS = parseColumns("n int, business_id text, task_id uuid, event text, content text");

/** It locks the head, which puts the batches of all replicas in one order. */
export const TAKE_NUMBERS = "update audit_head set seq = seq + $1::int where only_row";

const HEAD = `
  head as (
    select seq - $1::int as before, seq, tableoid,
           to_char(clock_timestamp() at time zone 'utc', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"') as time
      from audit_head where only_row
  )`;

// The entry is canonical JSON like its event, because its three keys are in order.
const APPEND = `
  events as (
    insert into audit_events (seq, business_id, task_id, body)
    select before + n, business_id, task_id, concat('{"event":', event, ',"seq":', before + n, ',"time":"', time, '"}')
      from head, new_events
  ),
  contents as (
    insert into audit_contents (seq, body) select before + n, content from head, new_events where content is not null
  )`;

interface Prepared {
  name: string;
  text: string;
}

interface Group {
  statement: DefinedStatement;
  keys: string[];
  rows: Values[];
}

interface BatchQuery extends Prepared {
  events: number;
  values: Parameter[];
}

/**
 * One statement for the whole batch, to be run once its events' numbers are taken. It appends every event and applies
 * every change, or raises. Its row is the last number and the head table's id.
 */
export function batchQuery(steps: readonly EncodedStep[]): BatchQuery {
  const events: Values[] = [];
  for (const step of steps)
    for (const event of step.events) events.push(eventValues(event, events.length + 1));
  const groups = groupByStatement(steps);
  // Postgres starts a statement over plain values much sooner than one over arrays, and a lone call waits for two.
  const oneRowEach = events.length === 1 && groups.every(({ rows }) => rows.length === 1);

  const values: Parameter[] = [String(events.length)];
  const bind = (columns: readonly Column[], rows: readonly Values[]): number =>
    values.push(
      ...(oneRowEach ? (rows[0] as Values) : columns.map((_, at) => rows.map((row) => row[at] ?? null))),
    );
  for (const { statement, rows } of groups) bind(statement.parsed, rows);
  bind(EVENT_COLUMNS, events);
  const { name, text } = preparedFor(
    groups.map(({ statement }) => statement),
    oneRowEach,
  );
  return { name, text, events: events.length, values };
}

function eventValues({ businessId, taskId, body, content }: EncodedEvent, n: number): Values {
  return [String(n), businessId ?? null, taskId ?? null, body, content ?? null];
}

/** In the order of their names, which is the order in which they run. */
function groupByStatement(steps: readonly EncodedStep[]): Group[] {
  const groups = new Map<DefinedStatement, Map<string, Values>>();
  for (const step of steps) {
    for (const { statement, key, values } of step.changes) {
      groups.set(statement, (groups.get(statement) ?? new Map()).set(key, values));
    }
  }
  return [...groups]
    .map(([statement, byKey]) => ({ statement, keys: [...byKey.keys()], rows: [...byKey.values()] }))
    .sort((one, other) => (one.statement.name < other.statement.name ? -1 : 1));
}

const prepared = new Map<string, Prepared>();

function preparedFor(statements: readonly DefinedStatement[], oneRowEach: boolean): Prepared {
  const mix = `${oneRowEach} ${statements.map((statement) => statement.name).join()}`;
  let query = prepared.get(mix);
  if (!query) {
    query = { name: `audit_batch_${prepared.size}`, text: batchSql(statements, oneRowEach) };
    prepared.set(mix, query);
  }
  return query;
}

// Only the code's own statement definitions are spliced in. Every value is a bound parameter.
function batchSql(statements: readonly DefinedStatement[], oneRowEach: boolean): string {
  let last = 1;
  const relation = (name: string, columns: readonly Column[]): string => {
    const fields = columns.map(({ name, type }) =>
      oneRowEach ? `$${++last}::${type} as ${name}` : `unnest($${++last}::text[])::${type} as ${name}`,
    );
    return `${name} as not materialized (select ${fields.join(", ")})`;
  };

  const parts = [HEAD];
  const results = ["(select seq from head) as seq", "(select tableoid from head) as table_id"];
  const conditions = ["seq is not null"];
  for (const { name, parsed, key, sql } of statements) {
    const keyAt = parsed.findIndex(({ field }) => field === key);
    const [keys, type] = [`$${last + 1 + keyAt}`, parsed[keyAt]?.type];
    parts.push(relation(`asked_${name}`, parsed), `done_${name} (key) as (${sql(`asked_${name}`)})`);
    results.push(
      `${oneRowEach ? `array[${keys}]` : keys}::${type}[] as keys_${name}`,
      `array(select key::${type} from done_${name}) as ${name}`,
    );
    conditions.push(`keys_${name} <@ ${name}`);
  }
  parts.push(relation("new_events", EVENT_COLUMNS), APPEND);
  // "offset 0" has each result worked out once, and in this order.
  return `with ${parts.join(",\n")}
    select case when ${conditions.join(" and ")} then seq else audit_undo_batch(to_jsonb(done)) end, table_id
      from (select ${results.join(", ")} offset 0) done`;
}

/** If a batch failed because conditions did not hold, tells which of its changes those were. */
export function lostChanges(error: unknown, steps: readonly EncodedStep[]): (change: Change) => boolean {
  if (!(error instanceof pg.DatabaseError) || error.code !== "CS001") return () => false;
  const places: Record<string, number[]> = JSON.parse(error.detail ?? "{}");
  const lost = new Map(
    groupByStatement(steps).map(({ statement, keys }) => [
      statement,
      new Set(places[statement.name]?.map((place) => keys[place])),
    ]),
  );
  return ({ statement, key }) => lost.get(statement)?.has(key) === true;
}
