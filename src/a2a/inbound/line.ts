import { Cohorts } from "../../base/cohorts.ts";
import { Refusal } from "../../base/refusal.ts";

// Admission control. There is one line for the process, as there is one event loop. The REST API does not stand in
// it, so approvers get through a flood of calls.

/** A longer line would only make every answer later. */
export const MOST_WAITING = 1_000;
const MOST_WAITING_FOR_REFUSAL = 10_000;
/** Refusing costs about a quarter of serving, so at most half of the time goes to it. */
const REFUSALS_PER_TURN = 128;
/** Node accepts one connection a turn. While they keep coming, they get this long between two cohorts. */
const ACCEPTING_MS = 5;

// Made once, so that shedding a call costs as little as it can.
const FULL = new Refusal("overloaded", "The gateway has more calls than it can take.", {
  retryAfterSeconds: 1,
});

let accepted = 0;

const calls = new Cohorts({ givesWay: toNewConnections() });
// Callers who come straight back would otherwise keep the gateway busy with nothing but refusing them.
const refusals = new Cohorts({ size: REFUSALS_PER_TURN, givesWay: toNewConnections() });

export function noteConnection(): void {
  accepted++;
}

/** An authenticated call waits here before its request is read, or is shed. */
export function waitInLine(): Promise<void> {
  if (calls.waiting < MOST_WAITING) return calls.join();
  if (refusals.waiting >= MOST_WAITING_FOR_REFUSAL) return Promise.reject(FULL);
  return refusals.join().then(() => Promise.reject(FULL));
}

function toNewConnections(): () => boolean {
  let seen = 0;
  let untilMs: number | undefined;
  return () => {
    const nowMs = performance.now();
    untilMs ??= nowMs + ACCEPTING_MS;
    const givesWay = accepted > seen && nowMs < untilMs;
    seen = accepted;
    if (!givesWay) untilMs = undefined;
    return givesWay;
  };
}
