import { type CatchUp, untilWon } from "../audit/step.ts";
import type { ActivePolicy } from "./active.ts";
import type { Policy } from "./verdict.ts";

/** Runs `attempt` until it wins its race, catching up first whenever it lost to a newer policy. */
export function underActivePolicy<T>(
  active: ActivePolicy,
  attempt: (policy: Policy) => Promise<T>,
  catchUp?: CatchUp,
): Promise<T> {
  return untilWon(
    () => attempt(active.current),
    async (lost) => {
      if (lost.tables.includes("active_policy")) await active.refresh();
      await catchUp?.(lost);
    },
  );
}
