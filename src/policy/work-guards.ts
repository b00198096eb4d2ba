import type { Environment } from "@marcbachmann/cel-js";
import { LRUCache } from "lru-cache";
import { addMacro, type Operands, type Run } from "./cel-macro.ts";
import { type LinearRegex, linearRegex } from "./linear-regex.ts";
import { StepBudget } from "./step-budget.ts";

// What each costly part of CEL pays before it runs. strict-text.ts puts the guards in.

export const TOO_MUCH_WORK = Symbol("too much work");

const STEPS_A_VALUE = 4;
const STEPS_A_KEY = 24;
const STEPS_AN_ERROR = 1_000;
const STEPS_A_TIME_ZONE = 3_000;
/** To compile it. One character can be a thousand instructions, or a range to fold the case of. */
const STEPS_A_PATTERN_CHARACTER = 30_000;
const COMPARISONS_A_STEP = 100;

const budget = new StepBudget();
const literalPatterns = new LRUCache<string, LinearRegex>({
  max: 1_000,
  memoMethod: (pattern) => linearRegex(pattern, budget.spend),
});
/** For one evaluation only: a caller may choose them, and each can keep megabytes. */
const computedPatterns = new Map<string, LinearRegex>();

/** Gives `undefined` if `run` throws. */
export function withinBudget(run: () => unknown): unknown {
  const { stackTraceLimit } = Error;
  // A loop may raise an error on every turn, and most of an error's cost is its stack.
  Error.stackTraceLimit = 0;
  budget.renew();
  try {
    const result = run();
    // With turns skipped, whatever it gave is no answer.
    return budget.isSpent ? TOO_MUCH_WORK : result;
  } catch {
    return budget.isSpent ? TOO_MUCH_WORK : undefined;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
    computedPatterns.clear();
  }
}

export function addWorkGuards(cel: Environment): void {
  cel.registerFunction("matchesLiteral(string, string): bool", (text, pattern) =>
    literalPatterns.memo(pattern).test(text),
  );
  cel.registerFunction("matchesComputed(string, string): bool", (text, pattern) =>
    computedPattern(pattern).test(text),
  );
  addMacro(cel, "turn(ast, ast)", takeTurn);

  const price = (signature: string, stepsFor: (value: unknown, other: unknown) => number): void =>
    addMacro(cel, signature, (run, [first, second]) => {
      const value = run(first);
      budget.spend(stepsFor(value, second && run(second)));
      return value;
    });
  price("weighed(ast)", weightOf);
  price("zoned(ast)", () => STEPS_A_TIME_ZONE);
  price("searched(ast, ast)", (text, word) => (lengthOf(text) * lengthOf(word)) / COMPARISONS_A_STEP);
  price("joined(ast, ast)", (list, separator) => lengthOf(list) * lengthOf(separator));
  // The library reads a duration with a pattern that backtracks.
  price("durationText(ast)", (text) => lengthOf(text) ** 3);
}

/** For `value in among`. A list or map is gone through again for each member. */
export function payToFind(value: unknown, among: unknown): void {
  if (isContainer(value)) budget.spend(weightOf(value) * lengthOf(among));
}

function computedPattern(pattern: string): LinearRegex {
  let compiled = computedPatterns.get(pattern);
  if (!compiled) {
    budget.spend(pattern.length * STEPS_A_PATTERN_CHARACTER);
    compiled = linearRegex(pattern, budget.spend);
    computedPatterns.set(pattern, compiled);
  }
  return compiled;
}

/** A turn that cannot be paid for is skipped, because `all` and `exists` would go on after an error. */
function takeTurn(run: Run, [body, steps]: Operands): unknown {
  try {
    return budget.take(Number(steps?.args)) && run(body);
  } catch (error) {
    // To quote its place, an error goes through the whole expression.
    budget.take(STEPS_AN_ERROR + body.input.length);
    throw error;
  }
}

/** What it may take to go through all of a value. */
function weightOf(value: unknown): number {
  if (!isContainer(value) || value instanceof Uint8Array) return STEPS_A_VALUE + lengthOf(value);
  const members = Object.values(value);
  let weight = STEPS_A_VALUE + (Array.isArray(value) ? 0 : STEPS_A_KEY * members.length);
  for (const member of members) weight += weightOf(member);
  return weight;
}

function isContainer(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

function lengthOf(value: unknown): number {
  return typeof value === "string" || Array.isArray(value) || value instanceof Uint8Array ? value.length : 0;
}
