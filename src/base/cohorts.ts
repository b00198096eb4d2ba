/** Enough to keep code in the processor's caches, and few enough that Postgres has a batch while the next is made. */
const COHORT_SIZE = 32;

interface CohortOptions {
  size?: number;
  /** Asked once a turn. While it says so, the turn is left to other work. */
  givesWay?(): boolean;
}

/**
 * Lets work go on in groups, one for each turn of the event loop. A group takes each `await` in step, which costs
 * about a sixth less than taking its members one by one. And however much waits, turns stay short for all else.
 */
export class Cohorts {
  readonly #options: CohortOptions;
  readonly #waiting: (() => void)[] = [];

  constructor(options: CohortOptions = {}) {
    this.#options = options;
  }

  get waiting(): number {
    return this.#waiting.length;
  }

  join(): Promise<void> {
    return new Promise((go) => {
      if (this.#waiting.push(go) === 1) setImmediate(this.#release);
    });
  }

  readonly #release = (): void => {
    const { size = COHORT_SIZE, givesWay } = this.#options;
    if (!givesWay?.()) for (const go of this.#waiting.splice(0, size)) go();
    if (this.#waiting.length > 0) setImmediate(this.#release);
  };
}
