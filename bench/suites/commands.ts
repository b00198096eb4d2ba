import { randomUUID } from "node:crypto";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { jsonRpc, LOOKUP } from "../calls.ts";
import { type Ran, runCli } from "../cli.ts";
import { makeCalls } from "../load.ts";
import { MB, median, type Row, type Table } from "../report.ts";
import { untilSealed } from "../seed.ts";
import { type Stage, withStage } from "../stage.ts";
import type { Options } from "../suite.ts";
import { countersign } from "../targets.ts";

const CASE_EVENTS = [10, 5_000, 50_000];
const START_UPS = [["--version"], ["me"], ["approvals", "list"], ["audit", "search"]];

/** The command line, from starting its process to its end. */
export function commands({ rounds }: Options): Promise<Table[]> {
  return withStage({}, async (stage) => {
    await writeFile(join(stage.dir, "log.key"), (await runCli(stage, "audit", "key")).stdout);
    const cases: Row[] = [];
    for (const events of CASE_EVENTS) cases.push(...(await timeCase(stage, events, rounds)));
    const startUps: Row[] = [];
    for (const args of START_UPS) {
      startUps.push({ command: args.join(" "), ...(await timed(rounds, () => runCli(stage, ...args))) });
    }
    return [
      { title: "Commands that do little", rows: startUps, problems: [] },
      { title: "Commands on one case", rows: cases, problems: [] },
    ];
  });
}

async function timeCase(stage: Stage, events: number, rounds: number): Promise<Row[]> {
  const businessId = randomUUID();
  const { call } = countersign(stage, jsonRpc("SendMessage", LOOKUP));
  await makeCalls({ ...call, body: () => call.body(businessId) }, events / 2);
  await untilSealed(stage);

  const writing = (command: string, file: string) => async (): Promise<Ran> => {
    await rm(join(stage.dir, file), { force: true });
    return runCli(stage, "audit", command, businessId, "--output", file);
  };
  const runs = {
    "audit replay": () => runCli(stage, "audit", "replay", businessId),
    "audit export, as CSV": writing("export", "case.csv"),
    "audit evidence": writing("evidence", "bundle.json"),
    "audit verify, of that bundle": () => runCli(stage, "audit", "verify", "bundle.json", "--key", "log.key"),
  };
  const rows: Row[] = [];
  for (const [command, run] of Object.entries(runs)) {
    const figures = await timed(rounds, run);
    rows.push({
      command,
      events,
      ...figures,
      "gateway's MB": (await stage.gateway.usage()).peakRssBytes / MB,
    });
  }
  return rows;
}

async function timed(rounds: number, run: () => Promise<Ran>): Promise<Row> {
  const runs: Ran[] = [];
  while (runs.length < rounds) runs.push(await run());
  return {
    seconds: median(runs.map(({ seconds }) => seconds)),
    "peak RSS MB": Math.max(...runs.map(({ peakRssBytes }) => peakRssBytes)) / MB,
  };
}
