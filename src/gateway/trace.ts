import { randomHex } from "../base/id.ts";

/** A W3C trace context for a call that came without one. */
export function newTraceparent(): string {
  return `00-${randomHex(32)}-${randomHex(16)}-00`;
}
