import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Call, HELD, jsonRpc, LOOKUP, lookupOfSize, REFUND } from "../calls.ts";
import { WARM_UP } from "../compare.ts";
import type { Connection } from "../connection.ts";
import { makeCalls, runLoad } from "../load.ts";
import { MB, percentile, type Row, type Table } from "../report.ts";
import { approve, firstPage } from "../rest.ts";
import { type Stage, withStage } from "../stage.ts";
import type { Options } from "../suite.ts";
import { countersign } from "../targets.ts";

const TIMES = 10;
const MOST_SECONDS = 60;
/** A call that is due while all of these wait is not sent. */
const CONNECTIONS = 4_000;
const VOTE_EVERY_MS = 250;
const RECOVERED_SHARE = 0.8;
const SHED = /^HTTP\/1.1 (429|503) .*^retry-after: /ims;

interface Flood {
  completedMs: number[];
  shedMs: number[];
  firstShedAtMs?: number;
  failures: string[];
}

/** Calls come at ten times the rate that the gateway can keep up, whether or not earlier ones are answered. */
export async function overload(options: Options): Promise<Table[]> {
  const seconds = Math.min(options.seconds, MOST_SECONDS);
  // Ten times the small call's rate can be more than the machine can send. Of the large one's, it is not.
  const small = await overloadWith("Small calls", LOOKUP, seconds);
  return [...small, ...(await overloadWith("100 KB calls", lookupOfSize(100 * 1024), seconds))];
}

function overloadWith(name: string, params: object, seconds: number): Promise<Table[]> {
  return withStage({}, async (stage) => {
    const small = countersign(stage, jsonRpc("SendMessage", LOOKUP)).call;
    const { call } = countersign(stage, jsonRpc("SendMessage", params));
    const rateFor = async (span: number): Promise<number> => {
      const outcome = await runLoad(call, { connections: 64, seconds: span });
      return outcome.businessIds.length / outcome.seconds;
    };
    const refund = countersign(stage, jsonRpc("SendMessage", REFUND)).call;
    await makeCalls({ ...refund, expected: HELD }, Math.ceil((1000 * seconds) / VOTE_EVERY_MS) + 1);
    await runLoad(small, { ...WARM_UP, connections: 64 });
    const sustainable = await rateFor(seconds);
    const idle = await openConnections(small);

    const endMs = performance.now() + 1000 * seconds;
    const [flood, votes] = await Promise.all([
      offer(call, idle, TIMES * sustainable, endMs),
      vote(stage, endMs),
    ]);
    let recoveredMs = performance.now();
    const isOverdue = (): boolean => recoveredMs - endMs > 1000 * MOST_SECONDS;
    while (!isOverdue() && (await rateFor(1)) < RECOVERED_SHARE * sustainable)
      recoveredMs = performance.now();

    const { completedMs, shedMs, firstShedAtMs, failures } = flood;
    const rows = [
      timesOf("completed", completedMs),
      timesOf("shed with Retry-After", shedMs),
      timesOf("list and vote", votes.timesMs),
    ];
    const course = {
      "sustainable/s": sustainable,
      "due/s": TIMES * sustainable,
      "sent/s": (completedMs.length + shedMs.length + failures.length) / seconds,
      "completed/s": completedMs.length / seconds,
      "first shed after ms": firstShedAtMs && firstShedAtMs - (endMs - 1000 * seconds),
      "recovered after s": (recoveredMs - endMs) / 1000,
      "peak RSS MB": (await stage.gateway.usage()).peakRssBytes / MB,
    };
    const problems = [
      shedMs.length === 0 && "nothing was shed",
      failures.length > 0 && `${failures.length} calls failed, the first with ${failures[0]}`,
      votes.failures.length > 0 &&
        `${votes.failures.length} votes failed, the first with ${votes.failures[0]}`,
      isOverdue() && "it did not recover",
    ].filter((problem) => problem !== false);
    return [
      {
        title: `${name} at ${TIMES} times the sustainable rate for ${seconds} s`,
        rows: [course],
        problems: [],
      },
      { title: "Answers under that load", rows, problems },
    ];
  });
}

function timesOf(answer: string, timesMs: number[]): Row {
  const [p50, p99] = [percentile(timesMs, 50), percentile(timesMs, 99)];
  return {
    answer,
    count: timesMs.length,
    "p50 ms": p50,
    "p99 ms": p99,
    "longest ms": percentile(timesMs, 100),
  };
}

/** Opening them during the flood would take the time that is meant for sending. */
async function openConnections(call: Call): Promise<Connection[]> {
  const connections = Array.from({ length: CONNECTIONS }, call.connect);
  for (let from = 0; from < CONNECTIONS; from += 100) {
    await Promise.all(connections.slice(from, from + 100).map((each) => each.send(call.body(randomUUID()))));
  }
  return connections;
}

async function offer(call: Call, idle: Connection[], perSecond: number, endMs: number): Promise<Flood> {
  const flood: Flood = { completedMs: [], shedMs: [], failures: [] };

  async function send(connection: Connection): Promise<void> {
    const sentMs = performance.now();
    const answer = await connection.send(call.body(randomUUID()));
    idle.push(connection);
    if (answer.includes(call.expected)) flood.completedMs.push(performance.now() - sentMs);
    else if (SHED.test(answer)) {
      flood.firstShedAtMs ??= performance.now();
      flood.shedMs.push(performance.now() - sentMs);
    } else flood.failures.push(JSON.stringify(answer.slice(0, 400)));
  }

  for (let lastMs = performance.now(); lastMs < endMs; await sleep(5)) {
    const nowMs = performance.now();
    let due = ((nowMs - lastMs) / 1000) * perSecond;
    for (lastMs = nowMs; due >= 0.5 && idle.length > 0; due--) void send(idle.pop()!);
  }
  // Each connection has a time limit.
  while (idle.length < CONNECTIONS) await sleep(5);
  for (const connection of idle) connection.close();
  return flood;
}

async function vote(stage: Stage, endMs: number): Promise<{ timesMs: number[]; failures: string[] }> {
  const votes = { timesMs: [] as number[], failures: [] as string[] };
  for (await sleep(VOTE_EVERY_MS); performance.now() < endMs; await sleep(VOTE_EVERY_MS)) {
    const startMs = performance.now();
    await firstPage(stage)
      .then(([pending]) => approve(stage, pending!))
      .then(
        () => votes.timesMs.push(performance.now() - startMs),
        (error) => votes.failures.push(error.message),
      );
  }
  return votes;
}
