import { Fingerprints, fingerprintsOf } from "./fingerprints.ts";

export const MASK = "[secret]";

const FILLER = /[^\p{L}\p{N}]/gu;
const WORD_CHARACTER = /[a-z0-9]/i;
/** A shorter value, such as `1` or `no`, is in too many texts to tell anything. Two ideographs are a name. */
const TELLING = /...|[^ -~]{2}/;
/** A shorter value counts only as a whole word. */
const DISTINCT_LENGTH = 6;
/** Callers choose the values and the texts. Comparing whole values, one call could stall a replica for hours. */
const HEAD_LENGTH = 64;
const SHORTEST_HEAD = 2;

/** Letters and digits alone, so that `4111-1111` is found as `4111 1111`. Only ASCII folds: lengths must stay. */
export function skeletonOf(text: string): string {
  return text.replace(FILLER, "").replace(/[A-Z]+/g, (capitals) => capitals.toLowerCase());
}

/** A value is known by this much of its skeleton. Where that turns up, the value's whole length is hidden. */
export function headOf(skeleton: string): string {
  return skeleton.slice(0, HEAD_LENGTH);
}

/** A head, or a beginning of one that a search passes on its way there. */
interface Prefix {
  text: string;
  /** The length of the longest skeleton whose head this is, or 0 if it is no head. */
  span: number;
  /** The longest other head that this begins with, as it was when there were `headCount` heads. */
  shorter: Prefix | undefined;
  headCount: number;
}

/**
 * The values of a case's secret fields, to be found again wherever they are repeated. At each place in a text
 * it bisects on the length of the match, so the work is linear in the text, whatever the values are.
 */
export class SecretValues {
  readonly #prefixes = new Map<string, Prefix>();
  /** Of the prefixes. Looking up a number costs far less than cutting out a text and looking that up. */
  readonly #fingerprints = new Fingerprints();
  #headCount = 0;

  add(value: string): void {
    const skeleton = skeletonOf(value);
    const head = headOf(skeleton);
    if (!TELLING.test(head)) return;
    let prefix = this.#keep(head.slice(0, SHORTEST_HEAD));
    for (let step = HEAD_LENGTH / 2; step >= 1; step >>= 1) {
      const length = prefix.text.length + step;
      if (length <= head.length) prefix = this.#keep(head.slice(0, length));
    }
    if (prefix.span === 0) this.#headCount++;
    prefix.span = Math.max(prefix.span, skeleton.length);
  }

  /** Gives a function that hides those values whose heads are `wanted`. It asks about each head once. */
  hider(wanted: (head: string) => boolean): (text: string) => string {
    const known = new Map<Prefix, Prefix | undefined>();
    const longestWanted = (prefix: Prefix | undefined): Prefix | undefined => {
      if (!prefix) return undefined;
      if (!known.has(prefix)) {
        const isWanted = prefix.span > 0 && wanted(prefix.text);
        known.set(prefix, isWanted ? prefix : longestWanted(this.#shorterThan(prefix)));
      }
      return known.get(prefix);
    };

    return (text) => {
      const skeleton = skeletonOf(text);
      const search = this.#searchIn(skeleton);
      let places: Uint32Array | undefined;
      let [shown, hiddenTo] = ["", 0];
      for (let at = 0; at < skeleton.length; at++) {
        let head = longestWanted(search(at));
        for (; head; head = longestWanted(this.#shorterThan(head))) {
          places ??= placesIn(text);
          const start = places[at] as number;
          const end = (places[Math.min(at + head.span, skeleton.length) - 1] as number) + 1;
          if (head.span < DISTINCT_LENGTH && !isWholeWord(text, start, end)) continue;
          if (start >= hiddenTo) shown += text.slice(hiddenTo, start) + MASK;
          hiddenTo = Math.max(hiddenTo, end);
          // A shorter head would hide only a part of the same.
          break;
        }
      }
      return shown + text.slice(hiddenTo);
    };
  }

  #keep(text: string): Prefix {
    let prefix = this.#prefixes.get(text);
    if (!prefix) {
      prefix = { text, span: 0, shorter: undefined, headCount: 0 };
      this.#prefixes.set(text, prefix);
      this.#fingerprints.add(fingerprintsOf(text)(0, text.length));
    }
    return prefix;
  }

  /** What it finds at a place begins with every head that stands there. */
  #searchIn(skeleton: string): (at: number) => Prefix | undefined {
    const fingerprint = fingerprintsOf(skeleton);
    const prefixAt = (at: number, length: number): Prefix | undefined =>
      this.#prefixes.get(skeleton.slice(at, at + length));
    const mayBeKnown = (at: number, length: number): boolean =>
      this.#fingerprints.has(fingerprint(at, length));
    return (at) => {
      const length = bisect(at, skeleton.length, mayBeKnown);
      if (length === 0) return undefined;
      // A collision can only lead too far, and then the texts themselves decide.
      return prefixAt(at, length) ?? prefixAt(at, bisect(at, skeleton.length, prefixAt));
    };
  }

  #shorterThan(prefix: Prefix): Prefix | undefined {
    if (prefix.headCount !== this.#headCount) {
      const next = this.#searchIn(prefix.text.slice(0, -1))(0);
      prefix.shorter = next?.span === 0 ? this.#shorterThan(next) : next;
      prefix.headCount = this.#headCount;
    }
    return prefix.shorter;
  }
}

/** It takes the steps that `add` took for a head that stands at `at`, or longer ones, so it never ends short of one. */
function bisect(at: number, end: number, isKnown: (at: number, length: number) => unknown): number {
  const longest = Math.min(HEAD_LENGTH, end - at);
  if (longest < SHORTEST_HEAD || !isKnown(at, SHORTEST_HEAD)) return 0;
  let length = SHORTEST_HEAD;
  for (let step = HEAD_LENGTH / 2; step >= 1; step >>= 1) {
    if (length + step <= longest && isKnown(at, length + step)) length += step;
  }
  return length;
}

/** Where each unit of the skeleton stands in the text. */
function placesIn(text: string): Uint32Array {
  const places = new Uint32Array(text.length);
  let count = 0;
  for (const { 0: run, index } of text.matchAll(/[\p{L}\p{N}]+/gu)) {
    for (let offset = 0; offset < run.length; offset++) places[count++] = index + offset;
  }
  return places;
}

function isWholeWord(text: string, start: number, end: number): boolean {
  const joins = (at: number): boolean =>
    WORD_CHARACTER.test(text.charAt(at - 1)) && WORD_CHARACTER.test(text.charAt(at));
  return !joins(start) && !joins(end);
}
