import type { ASTNode, Environment } from "@marcbachmann/cel-js";
import { LRUCache } from "lru-cache";
import { type LinearRegex, linearRegex } from "./linear-regex.ts";
import type { StepBudget } from "./step-budget.ts";

// What each costly part of CEL pays before it runs. strict-text.ts says where. The prices are measured worst cases.

const STEPS_A_VALUE = 4;
const STEPS_A_KEY = 24;
const STEPS_A_TIME_ZONE = 3_000;
const STEPS_TO_COMPILE_AN_INSTRUCTION = 100;
const COMPARISONS_A_STEP = 100;
const DEEPEST_TYPE = 8;
/** One character can compile to a thousand instructions. */
const LONGEST_COMPUTED_PATTERN = 1_000;

export function addWorkGuards(cel: Environment, budget: StepBudget): void {
  const regexes = new LRUCache<string, LinearRegex>({
    max: 1_000,
    maxSize: 200_000,
    sizeCalculation: ({ instructions }) => instructions,
    memoMethod: (pattern) => linearRegex(pattern, budget.spend),
  });
  cel.registerFunction("matchesLinear(string, string): bool", (text, pattern) =>
    regexes.memo(pattern).test(text),
  );

  // A turn that cannot be paid for is skipped, because `all` and `exists` would go on after an error.
  addMacro(cel, "turn(ast, ast)", (argument) => budget.take(Number(argument(1))) && argument(0));

  const price = (signature: string, stepsFor: (value: unknown, other: () => unknown) => number): void =>
    addMacro(cel, signature, (argument) => {
      const value = argument(0);
      budget.spend(stepsFor(value, () => argument(1)));
      return value;
    });
  price("readOnce(ast)", (value) => priceOfType(value));
  price("readInLoop(ast)", (value) => priceOfType(value) + weightOf(value));
  price("zoned(ast)", () => STEPS_A_TIME_ZONE);
  price("searched(ast, ast)", (text, sought) => (lengthOf(text) * lengthOf(sought())) / COMPARISONS_A_STEP);
  // The library reads a duration with a pattern that backtracks.
  price("durationText(ast)", (text) => lengthOf(text) ** 3 / 32);
  price("computedPattern(ast)", (pattern) =>
    lengthOf(pattern) > LONGEST_COMPUTED_PATTERN
      ? Number.POSITIVE_INFINITY
      : regexes.memo(typeof pattern === "string" ? pattern : "").instructions *
        STEPS_TO_COMPILE_AN_INSTRUCTION,
  );
}

/** It has the type of its first argument. Unlike a function, it sees a value before the library does. */
function addMacro(
  cel: Environment,
  signature: string,
  evaluate: (argument: (index: number) => unknown) => unknown,
): void {
  cel.registerFunction(`${signature}: dyn`, ({ args }: { args: ASTNode[] }) => ({
    async: false,
    typeCheck: (checker: { check(node: ASTNode, context: unknown): unknown }, _: unknown, context: unknown) =>
      args.map((node) => checker.check(node, context))[0],
    evaluate: (
      evaluator: { run(node?: ASTNode, context?: unknown): unknown },
      _: unknown,
      context: unknown,
    ) => evaluate((index) => evaluator.run(args[index], context)),
  }));
}

/**
 * The library names a value's type by its first member, and that one's, and so on, and keeps each type for ever.
 * Every level doubles how many there can be.
 */
function priceOfType(value: unknown, depth = 1): number {
  if (!isContainer(value)) return 0;
  if (depth > DEEPEST_TYPE) return Number.POSITIVE_INFINITY;
  return priceOfType(Array.isArray(value) ? value[0] : Object.values(value)[0], depth + 1);
}

/** What it may take to go through all of a value. */
function weightOf(value: unknown): number {
  if (typeof value === "string" || value instanceof Uint8Array) return STEPS_A_VALUE + value.length;
  if (!isContainer(value)) return STEPS_A_VALUE;
  const members = Object.values(value);
  let weight = STEPS_A_VALUE + (Array.isArray(value) ? 0 : STEPS_A_KEY * members.length);
  for (const member of members) weight += weightOf(member);
  return weight;
}

function isContainer(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

function lengthOf(value: unknown): number {
  return typeof value === "string" ? value.length : 0;
}
