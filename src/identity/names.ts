import { z } from "zod";
import type { Principal } from "./principal.ts";

/** The issuer of local keys, as it appears in ids. */
export const LOCAL = "local";

/** Ids that start with these mean something else to the policy or the log, so no issuer may take one. */
export const RESERVED_PREFIXES = [LOCAL, "role", "group", "agent", "system", "email"];

export const MOST_GROUPS = 1_000;
const MOST_NAME_LENGTH = 255;

// Postgres cannot store NUL or a lone surrogate, and the others let one name be shown as another.
const UNPRINTABLE = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]/u;

/** Text from outside that becomes part of an id, and so reaches the policy, the log and terminals. */
export const nameText = z
  .string("must be text")
  .min(1, "must not be empty")
  .max(MOST_NAME_LENGTH, `must be ${MOST_NAME_LENGTH} characters or fewer`)
  .refine((text) => !UNPRINTABLE.test(text), "must not hold control characters or broken Unicode");

export const subjectText = nameText
  .refine((text) => !/^group:/i.test(text), 'must not start with "group:", which marks a group')
  .refine((text) => text === text.trim(), "must not start or end with a space");

export function groupId(issuer: string, group: string): string {
  return `${issuer}:group:${group}`;
}

export function emailAlias(address: string): string {
  return `email:${address.trim().toLowerCase()}`;
}

/** One object serves every call that a token makes, so no call may change it. */
export function frozen(principal: Principal): Principal {
  Object.freeze(principal.groups);
  Object.freeze(principal.aliases);
  return Object.freeze(principal);
}
