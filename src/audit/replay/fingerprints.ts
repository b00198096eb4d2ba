import { randomInt } from "node:crypto";

/** Odd, and unknown to callers, so that they cannot work out which texts collide. */
const BASE = randomInt(2 ** 30) * 2 + 1;
const POWERS = [1];

/** Gives a number for any stretch of `text` in constant time. Equal stretches have equal numbers. */
export function fingerprintsOf(text: string): (at: number, length: number) => number {
  const upTo = new Int32Array(text.length + 1);
  for (let at = 0; at < text.length; at++) {
    upTo[at + 1] = Math.imul((upTo[at] as number) + text.charCodeAt(at), BASE);
  }
  // Never 0, which marks a free slot below.
  return (at, length) => ((upTo[at + length] as number) - Math.imul(upTo[at] as number, power(length))) | 1;
}

function power(exponent: number): number {
  while (POWERS.length <= exponent) POWERS.push(Math.imul(POWERS.at(-1) as number, BASE));
  return POWERS[exponent] as number;
}

/** One flat table, because a large `Set` misses the processor's cache several times for each look-up. */
export class Fingerprints {
  #slots = new Int32Array(16);
  #size = 0;

  has(fingerprint: number): boolean {
    return this.#slots[this.#slotOf(fingerprint)] !== 0;
  }

  add(fingerprint: number): void {
    if (this.has(fingerprint)) return;
    this.#slots[this.#slotOf(fingerprint)] = fingerprint;
    if (++this.#size * 2 <= this.#slots.length) return;
    const held = this.#slots;
    this.#slots = new Int32Array(held.length * 2);
    for (const each of held) if (each !== 0) this.#slots[this.#slotOf(each)] = each;
  }

  #slotOf(fingerprint: number): number {
    const last = this.#slots.length - 1;
    // The highest bits are the best mixed.
    let slot = fingerprint >>> Math.clz32(last);
    while (this.#slots[slot] !== 0 && this.#slots[slot] !== fingerprint) slot = (slot + 1) & last;
    return slot;
  }
}
