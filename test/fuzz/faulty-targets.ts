import type { Target } from "./fuzzer.ts";

/** A reader that goes wrong on any input that is longer than its sample. */
function faulty(fail: () => unknown): Target {
  return {
    samples: ["sound"],
    refusals: ["Refusal"],
    runs: 100,
    read: (input) => input.length > 5 && fail(),
  };
}

export const targets: Record<string, Target> = {
  throws: faulty(() => new Array(-1)),
  hangs: faulty(() => {
    for (;;);
  }),
  swells: faulty(() => {
    for (const kept = []; ; ) kept.push(Array(100_000).fill(0.5));
  }),
};
