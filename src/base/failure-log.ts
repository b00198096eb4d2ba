import type { Logger } from "./logger.ts";
import type { Refusal } from "./refusal.ts";

const QUIET_MS = 10_000;

/** `route` is the code's own pattern and never the path asked for, so there are only so many. */
export type LogFailure = (refusal: Refusal, route?: string) => void;

/**
 * Anyone can repeat a request that fails, so a route gets one line for each code in ten seconds.
 * `skipped` counts those that had none since the line before.
 */
export function failureLog(logger: Logger, level: "warn" | "error", message: string): LogFailure {
  const latest = new Map<string, { atMs: number; skipped: number }>();
  return (refusal, route) => {
    const kind = `${refusal.code} ${route} ${refusal.code === "internal" ? throwSite(refusal.cause) : ""}`;
    const [before, atMs] = [latest.get(kind), performance.now()];
    if (before && atMs - before.atMs < QUIET_MS) {
      before.skipped++;
      return;
    }
    latest.set(kind, { atMs, skipped: 0 });
    logger[level]({ err: refusal, route, skipped: before?.skipped || undefined }, message);
  };
}

/** So that one bug does not hide another. An error's own text is left out, since a caller may have chosen it. */
function throwSite(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  const [, frames] = error.stack?.split(`${error.message}\n`, 2) ?? [];
  return frames?.split("\n", 1)[0];
}
