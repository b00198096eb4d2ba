import { type ASTNode, Environment } from "@marcbachmann/cel-js";
import { LRUCache } from "lru-cache";
import { type LinearRegex, linearRegex } from "./linear-regex.ts";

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
  /** `undefined` if it cannot be evaluated. */
  evaluate(scope: Scope): unknown;
}

/** A guard repeats the right side of its comparison, so each level of nesting can double the text. */
const LONGEST_STRICT_TEXT = 1_000_000;
const TOO_INVOLVED = "is too long or too deeply nested";

const regexes = new LRUCache<string, LinearRegex>({
  max: 1_000,
  memoMethod: (pattern) => linearRegex(pattern),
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
  const run = parseAgain(strictText(cel.parse(text).ast, paths));
  return {
    text,
    readsArgs: paths.length > 0,
    fields: paths,
    evaluate(scope) {
      try {
        return run(scope);
      } catch {
        return undefined;
      }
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

/**
 * CEL calls `"true" == true` false, though an agent may well read both alike. This writes the expression out
 * again so that comparing different types fails instead. It notes in `paths` what it reads of `args`.
 */
function strictText(node: ASTNode, paths: string[][]): string {
  const path = pathBelowArgs(node);
  if (path) paths.push(path);
  const text = (child: ASTNode): string => strictText(child, paths);
  const list = (children: readonly ASTNode[]): string => children.map(text).join(", ");
  switch (node.op) {
    case "value":
      return node.input.slice(node.range.start, node.range.end);
    case "id":
      return node.args;
    case ".":
    case ".?":
      return `${text(node.args[0])}${node.op}${node.args[1]}`;
    case "[]":
    case "[?]":
      return `${text(node.args[0])}${node.op.slice(0, -1)}${text(node.args[1])}]`;
    case "call":
      return `${node.args[0]}(${list(node.args[1])})`;
    case "rcall": {
      const [name, receiver, parameters] = node.args;
      if (name !== "matches") return `${text(receiver)}.${name}(${list(parameters)})`;
      if (parameters[0]?.op === "value") linearRegex(String(parameters[0].args));
      return `matchesLinear(${list([receiver, ...parameters])})`;
    }
    case "list":
      return `[${list(node.args)}]`;
    case "map":
      return `{${node.args.map(([key, value]) => `${text(key)}: ${text(value)}`).join(", ")}}`;
    case "?:":
      return `(${text(node.args[0])} ? ${text(node.args[1])} : ${text(node.args[2])})`;
    case "!_":
    case "-_":
      return `(${node.op[0]}${text(node.args)})`;
    default: {
      const [left, right] = node.args.map(text);
      if (`${left}${right}`.length > LONGEST_STRICT_TEXT) throw new Error(TOO_INVOLVED);
      const withNull = node.args.some((side) => side.op === "value" && side.args === null);
      const guard = withNull ? undefined : GUARDS[node.op];
      return `(${guard ? `${guard}(${left}, ${right})` : left} ${node.op} ${right})`;
    }
  }
}

function pathBelowArgs(node: ASTNode): string[] | undefined {
  if (node.op === "id") return node.args === "args" ? [] : undefined;
  if (node.op !== "." && node.op !== ".?" && node.op !== "[]" && node.op !== "[?]") return undefined;
  const [parent, key] = node.args;
  const field = typeof key === "string" ? key : key.op === "value" && key.args;
  const above = pathBelowArgs(parent);
  return above && typeof field === "string" ? [...above, field] : undefined;
}

const GUARDS: Record<string, string> = { "==": "comparable", "!=": "comparable", in: "searchable" };
