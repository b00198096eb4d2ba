import { Environment } from "@marcbachmann/cel-js";
import { LRUCache } from "lru-cache";
import { isJsonObject } from "../base/json.ts";
import { type LinearRegex, linearRegex } from "./linear-regex.ts";
import { StepBudget } from "./step-budget.ts";
import { strictText, TOO_INVOLVED } from "./strict-text.ts";

export interface Scope {
  args: unknown;
  caller: { id: string; kind: string; groups: readonly string[]; roles: readonly string[] };
  now: Date;
}

export interface Expression {
  text: string;
  readsArgs: boolean;
  /** The paths below `args` that it names. */
  fields: readonly string[][];
  /** `undefined` if it cannot be evaluated, or `TOO_MUCH_WORK`. */
  evaluate(scope: Scope): unknown;
}

export const TOO_MUCH_WORK = Symbol("too much work");

const STEPS_A_VALUE = 4;
const STEPS_A_KEY = 24;
const STEPS_A_TIME_ZONE = 3_000;

const budget = new StepBudget();
const regexes = new LRUCache<string, LinearRegex>({
  max: 1_000,
  memoMethod: (pattern) => linearRegex(pattern, budget.spend),
});

const cel = new Environment()
  .registerVariable("args", "map")
  .registerVariable({
    name: "caller",
    schema: { id: "string", kind: "string", groups: "list<string>", roles: "list<string>" },
  })
  .registerVariable("now", "google.protobuf.Timestamp")
  .registerFunction("matchesLinear(string, string): bool", (text, pattern) =>
    regexes.memo(pattern).test(text),
  )
  .registerFunction("takeTurn(int): bool", (steps) => budget.take(Number(steps)))
  .registerFunction("weighed(T): T", (value) => paidFor(value, weightOf(value)))
  .registerFunction("zoned(T): T", (time) => paidFor(time, STEPS_A_TIME_ZONE))
  .registerFunction("comparable(dyn, dyn): dyn", (value, other) => comparable(value, [other]))
  .registerFunction("searchable(dyn, dyn): dyn", (value, among) =>
    comparable(value, Array.isArray(among) ? among : [""]),
  );

// Every JSON number is a double, and CEL has no `double * int`: `args.price * 2` could never be evaluated.
const ARITHMETIC: Record<string, (one: number, other: number) => number> = {
  "+": (one, other) => one + other,
  "-": (one, other) => one - other,
  "*": (one, other) => one * other,
  "/": (one, other) => one / other,
};
for (const [sign, apply] of Object.entries(ARITHMETIC)) {
  for (const operands of [`double ${sign} int`, `int ${sign} double`]) {
    cel.registerOperator(`${operands}: double`, (one, other) => apply(Number(one), Number(other)));
  }
}

function paidFor(value: unknown, steps: number): unknown {
  budget.spend(steps);
  return value;
}

/** In steps: what it may take to go through all of a value. */
function weightOf(value: unknown): number {
  if (typeof value === "string" || value instanceof Uint8Array) return STEPS_A_VALUE + value.length;
  if (!Array.isArray(value) && !isJsonObject(value)) return STEPS_A_VALUE;
  const members = Object.values(value);
  let weight = STEPS_A_VALUE + (Array.isArray(value) ? 0 : STEPS_A_KEY * members.length);
  for (const member of members) weight += weightOf(member);
  return weight;
}

function comparable(value: unknown, others: readonly unknown[]): unknown {
  if (others.some((other) => kindOf(other) !== kindOf(value))) throw new TypeError("wrong type");
  return value;
}

function kindOf(value: unknown): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "list";
  return typeof value === "bigint" ? "number" : typeof value;
}

/** Throws an error that says what is wrong with `text`, which must be able to give one of `types`. */
export function compileExpression(text: string, types: readonly string[]): Expression {
  const { error, type } = cel.check(text);
  if (error) throw new Error(error.summary);
  if (type !== "dyn" && !types.includes(String(type))) throw new Error(`gives a ${type}, not a ${types[0]}`);

  const paths: string[][] = [];
  const run = parseAgain(strictText(cel.parse(text).ast, { paths, inMacro: false }));
  return {
    text,
    readsArgs: paths.length > 0,
    fields: paths,
    evaluate(scope) {
      budget.renew();
      let result: unknown;
      try {
        result = run(scope);
      } catch {
        // It cannot be evaluated.
      }
      // With turns skipped, whatever it gave is no answer.
      return budget.isSpent ? TOO_MUCH_WORK : result;
    },
  };
}

/** Its guards and brackets can take an expression past the parser's limits, whose error would quote them. */
function parseAgain(strict: string): ReturnType<typeof cel.parse> {
  try {
    return cel.parse(strict);
  } catch (cause) {
    throw new Error(TOO_INVOLVED, { cause });
  }
}
