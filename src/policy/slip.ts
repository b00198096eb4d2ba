import { distance } from "fastest-levenshtein";

/**
 * The known name that `word` is one slip of the hand away from: letter case, one character, or two neighbours
 * swapped. It is stricter than `nearest`, because it refuses a policy where that only words a hint.
 */
export function slipFor(word: string, known: Iterable<string>): string | undefined {
  const typed = word.toLowerCase();
  return [...known].find((name) => {
    const meant = name.toLowerCase();
    return distance(typed, meant) <= 1 || isSwap(typed, meant);
  });
}

function isSwap(one: string, other: string): boolean {
  if (one.length !== other.length) return false;
  const at = one.split("").findIndex((unit, index) => unit !== other[index]);
  return one[at] === other[at + 1] && one[at + 1] === other[at] && one.slice(at + 2) === other.slice(at + 2);
}
