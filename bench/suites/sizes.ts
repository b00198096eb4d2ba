import { jsonRpc, lookupOfRows, lookupOfSize } from "../calls.ts";
import { compare } from "../compare.ts";
import { MB, type Table } from "../report.ts";
import { withStage } from "../stage.ts";
import type { Options } from "../suite.ts";
import { countersign, expressProxy } from "../targets.ts";

const SIZES = [
  { name: "1 KB", bytes: 1024, connections: 64 },
  { name: "100 KB", bytes: 100 * 1024, connections: 64 },
  { name: "100 KB, as rows", bytes: 100 * 1024, connections: 64, lookupOf: lookupOfRows },
  { name: "5 MB", bytes: 5 * MB, connections: 4 },
];

/** Every message is stored, so turns end early rather than send the gateway more than this of one size. */
const MOST_BYTES = 1024 * MB;

/** Each size gets fresh processes, so that the peak RSS is its own. */
export async function sizes(options: Options): Promise<Table[]> {
  const tables: Table[] = [];
  for (const { name, bytes, connections, lookupOf = lookupOfSize } of SIZES) {
    const request = jsonRpc("SendMessage", lookupOf(bytes));
    const mostCalls = Math.floor(MOST_BYTES / bytes / (options.rounds + 1));
    const title = `Messages of ${name}, ${connections} connections`;
    const table = await withStage({}, async (stage) => {
      const baseline = await expressProxy(stage, request);
      const targets = [baseline, countersign(stage, request)];
      return compare({ title, targets, baseline, connections, mostCalls }, options);
    });
    tables.push(table);
  }
  return tables;
}
