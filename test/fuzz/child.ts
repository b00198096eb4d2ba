import { ftruncateSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { createRandom } from "../model/random.ts";
import type { Finding, Outcome, Plan, Target } from "./fuzzer.ts";
import { mutate } from "./mutate.ts";

const folder = process.argv[2]!;
const { table, seed, times, only, heapMiB }: Plan = JSON.parse(process.argv[3]!);
const targets: Record<string, Target> = (await import(table)).targets;

function rewriter(name: string) {
  const descriptor = openSync(join(folder, name), "w");
  return (bytes: Buffer) => ftruncateSync(descriptor, writeSync(descriptor, bytes, 0, bytes.length, 0));
}
const [noteInput, notePosition] = [rewriter("input"), rewriter("position")];

const counts: Outcome["counts"] = [];
/** By where the error was thrown, so that one fault is reported once, with its shortest input. */
const findings = new Map<string, Finding>();

for (const [target, { read, refusals, runs, ...given }] of Object.entries(targets)) {
  if (!target.includes(only)) continue;
  const samples = given.samples.map((sample) => Buffer.from(sample));
  const random = createRandom(seed);
  const count = { target, accepted: 0, refused: 0, ms: 0 };
  const startMs = performance.now();
  counts.push(count);

  // The samples come first, unchanged, and none of them may be refused.
  for (let run = -samples.length; run < runs * times; run++) {
    const input = run < 0 ? samples.at(run)! : mutate(samples, random);
    noteInput(input);
    notePosition(Buffer.from(JSON.stringify({ target, seed, run })));
    try {
      await read(input, join(folder, "input"));
      if (run >= 0) count.accepted++;
    } catch (error) {
      const { name, stack = String(error) } = error as Error;
      if (run >= 0 && refusals.includes(name)) count.refused++;
      else keep({ target, seed, run, problem: stack.slice(0, 1_500), inputBase64: input.toString("base64") });
    }
    // Buffers lie outside the heap, so its cap does not cover them.
    if (process.resourceUsage().maxRSS > 4 * heapMiB * 1024) throw new Error("it needs too much memory");
  }
  count.ms = Math.round(performance.now() - startMs);
}
process.stdout.write(JSON.stringify({ counts, findings: [...findings.values()] }));

function keep(finding: Finding) {
  const place = `${finding.target} ${/^ +at .*:\d+/m.exec(finding.problem)}`;
  const shortest = findings.get(place)?.inputBase64.length ?? Number.POSITIVE_INFINITY;
  if (finding.inputBase64.length < shortest) findings.set(place, finding);
}
