export const MASK = "[secret]";

const FILLER = /[^\p{L}\p{N}]/gu;
const WORD_CHARACTER = /[a-z0-9]/i;
/** A shorter value, such as `1` or `no`, is in too many texts to tell anything. Two ideographs are a name. */
const TELLING = /...|[^ -~]{2}/;
/** A shorter value counts only as a whole word. */
const DISTINCT_LENGTH = 6;
/** Callers choose the values and the texts. Comparing whole values, one call could stall a replica for hours. */
const HEAD_LENGTH = 64;

/** Letters and digits alone, so that `4111-1111` is found as `4111 1111`. Only ASCII folds: lengths must stay. */
export function skeletonOf(text: string): string {
  return text.replace(FILLER, "").replace(/[A-Z]+/g, (capitals) => capitals.toLowerCase());
}

/** A value is known by this much of its skeleton. Where that turns up, the value's whole length is hidden. */
export function headOf(skeleton: string): string {
  return skeleton.slice(0, HEAD_LENGTH);
}

/** The values of a case's secret fields, to be found again wherever they are repeated. */
export class SecretValues {
  /** By head, the length of the longest skeleton that has it. */
  readonly #spans = new Map<string, number>();
  /** Of the heads, by their first two characters, so that a text is read once however many values there are. */
  readonly #lengths = new Map<string, Set<number>>();

  add(value: string): void {
    const skeleton = skeletonOf(value);
    const head = headOf(skeleton);
    if (!TELLING.test(head)) return;
    const start = head.slice(0, 2);
    this.#spans.set(head, Math.max(skeleton.length, this.#spans.get(head) ?? 0));
    this.#lengths.set(start, (this.#lengths.get(start) ?? new Set<number>()).add(head.length));
  }

  /** Hides those values whose heads are `wanted`. */
  hideIn(text: string, wanted: (head: string) => boolean): string {
    const skeleton = skeletonOf(text);
    let places: Uint32Array | undefined;
    let [shown, hiddenTo] = ["", 0];
    for (let at = 0; at < skeleton.length; at++) {
      for (const length of this.#lengths.get(skeleton.slice(at, at + 2)) ?? []) {
        const found = skeleton.slice(at, at + length);
        const span = found.length === length && this.#spans.get(found);
        if (!span || !wanted(found)) continue;
        places ??= placesIn(text);
        const last = Math.min(at + span, skeleton.length) - 1;
        const [start, end] = [places[at] as number, (places[last] as number) + 1];
        if (length < DISTINCT_LENGTH && !isWholeWord(text, start, end)) continue;
        if (start >= hiddenTo) shown += text.slice(hiddenTo, start) + MASK;
        hiddenTo = Math.max(hiddenTo, end);
      }
    }
    return shown + text.slice(hiddenTo);
  }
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
