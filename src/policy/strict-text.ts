import type { ASTNode } from "@marcbachmann/cel-js";
import { linearRegex } from "./linear-regex.ts";

// An expression written out again with the guards that expression.ts defines. CEL calls `"true" == true` false,
// though an agent may well read both alike, and it sets no bound on a loop over what a caller sends.

export const TOO_INVOLVED = "is too long or too deeply nested";

/** A guard repeats the right side of its comparison, so each level of nesting can double the text. */
const LONGEST_TEXT = 1_000_000;
const GUARDS: Record<string, string> = { "==": "comparable", "!=": "comparable", in: "searchable" };
/** Their first parameter names a variable, and the others are evaluated with it. */
const MACROS = ["all", "exists", "exists_one", "filter", "map", "bind"];
/** On top of a step for each character of its text. */
const STEPS_A_TURN = 100;

interface Place {
  /** Collects what the expression reads of `args`. */
  paths: string[][];
  inMacro: boolean;
}

/** Within a macro a value may be read many times over, so each read is paid for. */
export function strictText(node: ASTNode, place: Place): string {
  const text = unweighedText(node, place);
  return place.inMacro && (node.op === "id" || isSelection(node)) ? `weighed(${text})` : text;
}

function unweighedText(node: ASTNode, place: Place): string {
  const path = pathBelowArgs(node);
  if (path) place.paths.push(path);
  const text = (child: ASTNode): string => strictText(child, place);
  const unweighed = (child: ASTNode): string => unweighedText(child, place);
  const list = (children: readonly ASTNode[]): string => children.map(text).join(", ");
  switch (node.op) {
    case "value":
      return node.input.slice(node.range.start, node.range.end);
    case "id":
      return node.args;
    case ".":
    case ".?":
      return `${unweighed(node.args[0])}${node.op}${node.args[1]}`;
    case "[]":
    case "[?]":
      return `${unweighed(node.args[0])}${node.op.slice(0, -1)}${text(node.args[1])}]`;
    case "call": {
      const [name, parameters] = node.args;
      return `${name}(${name === "has" ? parameters.map(unweighed).join() : list(parameters)})`;
    }
    case "rcall": {
      const [name, receiver, parameters] = node.args;
      if (MACROS.includes(name)) {
        const [variable, ...bodies] = parameters;
        const turns = bodies.map((body) => turnText(body, place.paths));
        return `${text(receiver)}.${name}(${variable?.args}, ${turns.join(", ")})`;
      }
      // Such as `getHours("Europe/Paris")`, which is slow.
      if (name.startsWith("get") && parameters.length > 0)
        return `zoned(${text(receiver)}).${name}(${list(parameters)})`;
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
      if (`${left}${right}`.length > LONGEST_TEXT) throw new Error(TOO_INVOLVED);
      const withNull = node.args.some((side) => side.op === "value" && side.args === null);
      const guard = withNull ? undefined : GUARDS[node.op];
      return `(${guard ? `${guard}(${left}, ${right})` : left} ${node.op} ${right})`;
    }
  }
}

/** A turn that cannot be paid for is skipped, because `all` and `exists` would go on after an error. */
function turnText(body: ASTNode, paths: string[][]): string {
  const text = strictText(body, { paths, inMacro: true });
  return `(takeTurn(${STEPS_A_TURN + text.length}) ? dyn(${text}) : dyn(false))`;
}

function isSelection(node: ASTNode): node is Extract<ASTNode, { op: "." | ".?" | "[]" | "[?]" }> {
  return node.op === "." || node.op === ".?" || node.op === "[]" || node.op === "[?]";
}

function pathBelowArgs(node: ASTNode): string[] | undefined {
  if (node.op === "id") return node.args === "args" ? [] : undefined;
  if (!isSelection(node)) return undefined;
  const [parent, key] = node.args;
  const field = typeof key === "string" ? key : key.op === "value" && key.args;
  const above = pathBelowArgs(parent);
  return above && typeof field === "string" ? [...above, field] : undefined;
}
