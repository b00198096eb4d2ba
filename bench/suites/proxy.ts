import { jsonRpc, LOOKUP } from "../calls.ts";
import { compare } from "../compare.ts";
import type { Table } from "../report.ts";
import { type Stage, withStage } from "../stage.ts";
import type { Options } from "../suite.ts";
import { agentAlone, countersign, expressProxy, type Target } from "../targets.ts";

const REQUEST = jsonRpc("SendMessage", LOOKUP);

/** The governed L0 call beside a plain proxy. */
export function proxy(options: Options): Promise<Table[]> {
  return withStage({}, async (stage) => {
    const baseline = await expressProxy(stage, REQUEST);
    const targets = [agentAlone(stage, REQUEST), baseline, countersign(stage, REQUEST)];
    const busy = await compare(
      { title: "L0 calls, 64 connections", targets, baseline, connections: 64 },
      options,
    );

    const all = [...targets, await twoBareCommits(stage)];
    const single = await compare(
      { title: "L0 calls, 1 connection", targets: all, baseline, connections: 1 },
      options,
    );
    const directMs = single.rows[0]!["p50 ms"] as number;
    for (const row of single.rows.slice(0, targets.length))
      row["added ms"] = (row["p50 ms"] as number) - directMs;
    return [busy, single];
  });
}

/** What a governed call cannot do without: two commits of one small row, one after the other. */
async function twoBareCommits({ postgres }: Stage): Promise<Target> {
  await postgres.query("create table bare_commits (n int)");
  const commit = (): Promise<unknown> => postgres.query("insert into bare_commits values (1)");
  const send = (): Promise<string> =>
    commit()
      .then(commit)
      .then(() => "committed");
  const usage = async () => ({
    cpuUs: await postgres.cpuUs(),
    rssBytes: Number.NaN,
    peakRssBytes: Number.NaN,
  });
  const call = { connect: () => ({ send, close() {} }), body: () => Buffer.alloc(0), expected: "committed" };
  return { name: "Two bare Postgres commits", server: { usage }, call };
}
