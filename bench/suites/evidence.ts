import { setTimeout as sleep } from "node:timers/promises";
import { startBroker } from "../../test/support/kafka.ts";
import { jsonRpc, LOOKUP } from "../calls.ts";
import { runCli } from "../cli.ts";
import { WARM_UP } from "../compare.ts";
import { runLoad } from "../load.ts";
import { MB, median, percentile, type Table } from "../report.ts";
import { fetchJson } from "../rest.ts";
import { untilSealed } from "../seed.ts";
import { atEnd, type Stage, withStage } from "../stage.ts";
import type { Options } from "../suite.ts";
import { countersign } from "../targets.ts";

const SAMPLE_MS = 100;
/** A reader that is ever this far behind is not keeping up. */
const MOST_LAG_MS = 5000;

const CURSORS = {
  Sealing: "select size from audit_seal",
  "Kafka relay": "select coalesce(max(seq), 0) from relay_cursors",
};

/** What reads the log: under full load, and then over all that the load wrote. `scale` times the replay. */
export async function evidence(options: Options): Promise<Table[]> {
  const broker = await startBroker().catch((error: Error) => error);
  const hasKafka = !(broker instanceof Error);
  if (hasKafka) atEnd(broker.stop);
  return withStage(hasKafka ? { kafka: { brokers: [broker.address] } } : {}, async (stage) => {
    await untilSealed(stage);
    const idle = await timeVerify(stage);
    const lag = await timeLag(stage, Object.entries(CURSORS).slice(0, hasKafka ? 2 : 1), options);
    await untilSealed(stage);
    return [
      { ...lag, notes: hasKafka ? [] : [broker.message] },
      await timeReaders(stage, idle.seconds, options),
    ];
  });
}

async function timeLag(
  stage: Stage,
  cursors: [string, string][],
  { seconds, rounds }: Options,
): Promise<Table> {
  const { call } = countersign(stage, jsonRpc("SendMessage", LOOKUP));
  await runLoad(call, { ...WARM_UP, connections: 64 });
  const endMs = performance.now() + 1000 * seconds * rounds;
  const loading = runLoad(call, { connections: 64, seconds: seconds * rounds });
  const lagsMs = cursors.map((): number[] => []);
  for (; performance.now() < endMs; await sleep(SAMPLE_MS)) {
    for (const [index, [, cursor]] of cursors.entries()) {
      const [next] = await stage.postgres.query(`select body from audit_events where seq = (${cursor}) + 1`);
      lagsMs[index]!.push(next ? Date.now() - Date.parse(JSON.parse(next.body).time) : 0);
    }
  }
  const outcome = await loading;
  const rows = lagsMs.map((lags, index) => ({
    reader: cursors[index]![0],
    "calls/s": outcome.businessIds.length / outcome.seconds,
    "lag p50 ms": percentile(lags, 50),
    "longest ms": percentile(lags, 100),
    "last ms": lags.at(-1),
  }));
  const problems = rows
    .filter((row) => row["longest ms"] > MOST_LAG_MS)
    .map((row) => `${row.reader} fell behind`);
  if (outcome.failures > 0) problems.push(`calls failed, the first with ${outcome.firstFailure}`);
  return {
    title: `The age of the oldest unread event, under full load for ${seconds * rounds} s`,
    rows,
    problems,
  };
}

async function timeReaders(stage: Stage, startUpSeconds: number, { rounds }: Options): Promise<Table> {
  const verifies: Timed[] = [];
  const backtests: Timed[] = [];
  for (let round = 0; round < rounds; round++) {
    verifies.push(await timeVerify(stage));
    backtests.push(await timeBacktest(stage));
  }
  const rowOf = (reader: string, runs: Timed[], lessSeconds = 0): Table["rows"][number] => ({
    reader,
    count: runs[0]!.count,
    "per second": median(runs.map(({ count, seconds }) => count / (seconds - lessSeconds))),
    "peak RSS MB": Math.max(...runs.map((run) => run.peakRssBytes)) / MB,
  });
  const rows = [
    rowOf("verify, events", verifies),
    rowOf(`the same, less ${startUpSeconds.toFixed(2)} s of start-up`, verifies, startUpSeconds),
    rowOf("backtest in the gateway, calls", backtests),
  ];
  return { title: "Reading the whole log", rows, problems: [] };
}

interface Timed {
  count: number;
  seconds: number;
  peakRssBytes: number;
}

async function timeVerify(stage: Stage): Promise<Timed> {
  const { stdout, ...cost } = await runCli(stage, "audit", "verify", "--config", stage.configFile, "--json");
  return { count: JSON.parse(stdout).events, ...cost };
}

async function timeBacktest({ gateway, issuer }: Stage): Promise<Timed> {
  const startMs = performance.now();
  const url = `${gateway.url}/v1/policy/backtest`;
  const { report } = await fetchJson(url, { authorization: issuer.admin }, { version: "active" });
  const seconds = (performance.now() - startMs) / 1000;
  return { count: report.judged, seconds, peakRssBytes: (await gateway.usage()).peakRssBytes };
}
