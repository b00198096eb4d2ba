/** A step is about what a pattern's instruction takes for one character, so these are a second or so. */
const MOST_STEPS = 30_000_000;

/** Bounds the work that one check may do on a sender's value. It counts steps and not time, so verdicts repeat. */
export class StepBudget {
  #left = MOST_STEPS;

  get isSpent(): boolean {
    return this.#left < 0;
  }

  renew(): void {
    this.#left = MOST_STEPS;
  }

  /** Says whether the steps were there to take. */
  take(steps: number): boolean {
    this.#left -= steps;
    return !this.isSpent;
  }

  readonly spend = (steps: number): void => {
    if (!this.take(steps)) throw new RangeError("out of steps");
  };
}
