import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export interface Target {
  /** Valid inputs, from which all others are made. */
  samples: readonly (string | Buffer)[];
  /** The names of the errors by which it may refuse an input. */
  refusals: readonly string[];
  /** How many inputs it gets in `npm test`. */
  runs: number;
  /** Reads the input, which `file` holds too, and asserts what must be true of whatever it accepts. */
  read(input: Buffer, file: string): unknown;
}

export interface Plan {
  /** The URL of a module that exports `targets`. */
  table: string;
  seed: number;
  /** Multiplies each target's `runs`. */
  times: number;
  /** Only the targets whose names hold this. */
  only: string;
  heapMiB: number;
  /** How long one input may take before it counts as a hang. */
  stallMs: number;
}

export interface Finding {
  target: string;
  seed: number;
  run: number;
  problem: string;
  inputBase64: string;
}

export interface Outcome {
  counts: { target: string; accepted: number; refused: number; ms: number }[];
  findings: Finding[];
}

const DEFAULTS: Plan = {
  table: new URL("targets.ts", import.meta.url).href,
  seed: 1,
  times: 1,
  only: "",
  heapMiB: 256,
  stallMs: 10_000,
};

/** The targets run in a process of their own, which notes each input in a folder before it reads it. */
export async function fuzz(choices: Partial<Plan> = {}): Promise<Outcome> {
  const plan = { ...DEFAULTS, ...choices };
  const folder = await mkdtemp(join(tmpdir(), "countersign-fuzz-"));
  const script = fileURLToPath(new URL("child.ts", import.meta.url));
  const flags = ["--import=tsx", `--max-old-space-size=${plan.heapMiB}`];
  const child = spawn(process.execPath, [...flags, script, folder, JSON.stringify(plan)]);
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  const readPosition = () => readFile(join(folder, "position"), "utf8").catch(() => "");

  try {
    let hung = false;
    for (let last = ""; !(await Promise.race([ended, sleep(plan.stallMs, false, { ref: false })])); ) {
      const position = await readPosition();
      if (position && position === last) hung = child.kill("SIGKILL");
      last = position;
    }
    const [output, errors] = await ended;
    if (child.exitCode === 0) return JSON.parse(output);

    const position = await readPosition();
    if (!position) throw new Error(`The fuzzer did not start:\n${errors}`);
    const death = /heap out of memory/.test(errors) ? `it needs over ${plan.heapMiB} MiB of heap` : errors;
    const problem = hung ? `it hangs for over ${plan.stallMs} ms` : death;
    const inputBase64 = await readFile(join(folder, "input"), "base64");
    return { counts: [], findings: [{ ...JSON.parse(position), problem, inputBase64 }] };
  } finally {
    await rm(folder, { recursive: true });
  }
}
