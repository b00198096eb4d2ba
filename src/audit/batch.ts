import pg from "pg";
import { newId, randomHex } from "../base/id.ts";
import { isJsonObject, type JsonObject, sha256Hex } from "../base/json.ts";
import type { NewEvent, StoredEvent } from "./event.ts";
import type { Change, Statement, Step } from "./step.ts";

/** A step as text, so that it costs the same however often its batch is tried. */
export interface EncodedStep {
  events: EncodedEvent[];
  changes: readonly Change[];
  bytes: number;
}

interface EncodedEvent {
  businessId: string | undefined;
  taskId: string | undefined;
  body: string;
  content: string;
}

export function encodeStep({ events, changes = [] }: Step): EncodedStep {
  const step: EncodedStep = {
    events: events.map(encodeEvent),
    changes,
    bytes: 0,
  };
  for (const { body, content } of step.events) step.bytes += body.length + content.length;
  for (const { json, lines } of step.changes) {
    step.bytes += lines.reduce((bytes, line) => bytes + line.length, json.length);
  }
  return step;
}

function encodeEvent(event: NewEvent): EncodedEvent {
  // Without the salt, erased content could be found again by hashing guesses.
  const content = event.content ? JSON.stringify({ salt: randomHex(32), content: event.content }) : "";
  // Field by field, so that nothing enters the log by accident. In this order they are canonical JSON.
  const stored: Record<keyof StoredEvent, unknown> = {
    actor: event.actor,
    agent: event.agent,
    approvalId: event.approvalId,
    businessId: event.businessId,
    cardVersion: event.cardVersion,
    contentDigest: content ? sha256Hex(content) : undefined,
    detail: event.detail && withSortedKeys(event.detail),
    durationMs: event.durationMs,
    id: newId(),
    parentTaskId: event.parentTaskId,
    policyVersion: event.policyVersion,
    risk: event.risk,
    rule: event.rule,
    skills: event.skills,
    taskId: event.taskId,
    traceId: event.traceId,
    type: event.type,
  };
  return { businessId: event.businessId, taskId: event.taskId, body: JSON.stringify(stored), content };
}

/** The keys of a detail are the code's own words. JavaScript would put one that is a number first. */
function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isJsonObject(value)) return value;
  const sorted: JsonObject = {};
  for (const key of Object.keys(value).sort()) {
    if (value[key] !== undefined) sorted[key] = withSortedKeys(value[key]);
  }
  return sorted;
}

// JSON text has no raw line break, so bodies travel as lines and are never escaped a second time.
// The entry is canonical JSON too, because its three keys are in order.
const APPEND = `
  head as (
    select seq - $1::int as before, seq, tableoid,
           to_char(clock_timestamp() at time zone 'utc', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"') as time
      from audit_head where only_row
  ),
  events as (
    insert into audit_events (seq, business_id, task_id, body)
    select before + n, business_id, task_id::uuid, concat('{"event":', event, ',"seq":', before + n, ',"time":"', time, '"}')
      from head, rows from (json_array_elements_text($2), json_array_elements_text($3), string_to_table($4, e'\\n'))
           with ordinality as line (business_id, task_id, event, n)
  ),
  contents as (
    insert into audit_contents (seq, body)
    select before + n, content from head, string_to_table($5, e'\\n') with ordinality as line (content, n)
     where content <> ''
  )`;
const APPEND_PARAMETERS = 5;

interface BatchQuery {
  name: string;
  text: string;
  events: number;
  values: string[];
}

/**
 * One statement for the whole batch, to be run once its events' numbers are taken. It appends every event and applies
 * every change, or raises. Its row is the last number and the head table's id.
 */
export function batchQuery(steps: readonly EncodedStep[]): BatchQuery {
  const events = steps.flatMap((step) => step.events);
  const groups = groupByStatement(steps);
  const { name, text } = preparedFor(groups.map(([statement]) => statement));
  const values = [
    String(events.length),
    JSON.stringify(events.map((event) => event.businessId)),
    JSON.stringify(events.map((event) => event.taskId)),
    events.map((event) => event.body).join("\n"),
    events.map((event) => event.content).join("\n"),
    ...groups.flatMap(([statement, rows]) => parametersOf(statement, [...rows.values()])),
  ];
  return { name, text, events: events.length, values };
}

function parametersOf({ lineColumns = [] }: Statement, rows: readonly Change[]): string[] {
  const texts = lineColumns.map((_name, index) => rows.map((row) => row.lines[index]).join("\n"));
  return [`[${rows.map((row) => row.json).join()}]`, ...texts];
}

function groupByStatement(steps: readonly EncodedStep[]): [Statement, Map<string, Change>][] {
  const groups = new Map<Statement, Map<string, Change>>();
  for (const step of steps) {
    for (const change of step.changes) {
      groups.set(change.statement, (groups.get(change.statement) ?? new Map()).set(change.key, change));
    }
  }
  return [...groups].sort(([one], [other]) => (one.name < other.name ? -1 : 1));
}

const prepared = new Map<string, { name: string; text: string }>();

function preparedFor(statements: readonly Statement[]): { name: string; text: string } {
  const mix = statements.map((statement) => statement.name).join();
  const query = prepared.get(mix) ?? { name: `audit_batch_${prepared.size}`, text: batchSql(statements) };
  prepared.set(mix, query);
  return query;
}

// Only the code's own statement definitions are spliced in. Every value is a bound parameter.
function batchSql(statements: readonly Statement[]): string {
  let parameter = APPEND_PARAMETERS;
  const changes = statements.map(({ columns, lineColumns = [], sql }, index) => {
    const sources = [
      `json_to_recordset($${++parameter}) as (${columns})`,
      ...lineColumns.map(() => `string_to_table($${++parameter}, e'\\n', '')`),
    ];
    const names = [...columns.split(",").map((column) => column.trim().split(" ")[0]), ...lineColumns];
    return `,
      asked_${index} as (select * from rows from (${sources.join(", ")}) as asked (${names.join(", ")})),
      done_${index} (key) as (${sql(`asked_${index}`)})`;
  });
  const lost = statements.map(
    ({ name, key }, index) => ` || array(
      select '${name} ' || ${key} from asked_${index} where ${key} <> all (array(table done_${index}))
    )`,
  );
  return `with ${APPEND}${changes.join("")}
    select audit_check_batch((select seq from head), '{}'::text[]${lost.join("")}), (select tableoid from head)`;
}

/** If a batch failed because conditions did not hold, tells which of its changes those were. */
export function lostChanges(error: unknown): ((change: Change) => boolean) | undefined {
  if (!(error instanceof pg.DatabaseError) || error.code !== "CS001") return undefined;
  const lost = new Set<string>(JSON.parse(error.detail ?? "[]"));
  return ({ statement, key }) => lost.has(`${statement.name} ${key}`);
}
