import { Cohorts } from "../../base/cohorts.ts";
import { Refusal } from "../../base/refusal.ts";

/** Under a second of work. A longer line would only make every answer later. */
export const MOST_WAITING = 2_000;

// One for the process, as the event loop is. The REST API does not stand in it, so approvers get through.
const line = new Cohorts();
// Made once, so that shedding a call costs as little as it can.
const FULL = new Refusal("overloaded", "The gateway has more calls than it can take.", { retryAfterSeconds: 1 });

/** An authenticated call waits here before any work is done for it, or is shed. */
export function waitInLine(): Promise<void> {
  return line.waiting < MOST_WAITING ? line.join() : Promise.reject(FULL);
}
