import { randomBytes } from "node:crypto";

const POOL_BYTES = 2_048;

let pool = { hex: "", used: 0 };
let prefix = { ms: 0, text: "" };

/** From the system's random source, drawn in bulk. No digit is given out twice. */
export function randomHex(digits: number): string {
  if (pool.used + digits > pool.hex.length) pool = { hex: randomBytes(POOL_BYTES).toString("hex"), used: 0 };
  pool.used += digits;
  return pool.hex.slice(pool.used - digits, pool.used);
}

/** A version 7 UUID. These sort by time, so an index on them grows at its end and stays in memory. */
export function newId(): string {
  const ms = Date.now();
  if (ms !== prefix.ms) {
    const time = ms.toString(16).padStart(12, "0");
    prefix = { ms, text: `${time.slice(0, 8)}-${time.slice(8)}-7` };
  }
  return `${prefix.text}${randomHex(3)}-8${randomHex(3)}-${randomHex(12)}`;
}

/** Postgres raises an error on any other text, where a look-up should simply find nothing. */
export function isId(text: string): boolean {
  return /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(text);
}
