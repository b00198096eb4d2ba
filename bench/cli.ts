import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { usageOf } from "./proc.ts";
import type { Stage } from "./stage.ts";

const CLI = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const SAMPLE_MS = 50;

export interface Ran {
  stdout: string;
  seconds: number;
  peakRssBytes: number;
}

/** Runs the built command in the stage's folder, signed in as its admin. It rejects if the command fails. */
export async function runCli({ dir, gateway, issuer }: Stage, ...args: string[]): Promise<Ran> {
  const env = {
    ...process.env,
    COUNTERSIGN_URL: gateway.url,
    COUNTERSIGN_TOKEN: issuer.admin.replace("Bearer ", ""),
  };
  const startMs = performance.now();
  const running = promisify(execFile)(process.execPath, [CLI, ...args], {
    cwd: dir,
    env,
    maxBuffer: 2 ** 29,
  });
  let peakRssBytes = 0;
  const timer = setInterval(async () => {
    peakRssBytes = Math.max(peakRssBytes, (await usageOf(running.child.pid!)).peakRssBytes);
  }, SAMPLE_MS);
  const { stdout } = await running.finally(() => clearInterval(timer));
  return { stdout, seconds: (performance.now() - startMs) / 1000, peakRssBytes };
}
