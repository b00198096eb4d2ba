import expressions from "@casbin/expression-eval";
import { Util } from "casbin";

// Node cannot find `parse` among the named exports of this CommonJS module.
const { addBinaryOp, parse } = expressions;

/** As Casbin rewrites them: `r.sub` is `r_sub`. */
const FIELD = /^([rp]_(sub|obj|act|risk)|p_eft)$/;

/** By name, because the evaluator would also find what every object inherits, such as `constructor`. */
const FUNCTION = /^(g|keyMatch[2-5]?|keyGet2?|regexMatch|ipMatch|globMatch)$/;

type Node =
  | { type: "Literal" | "MemberExpression" | "ThisExpression" | "Compound" }
  | { type: "Identifier"; name: string }
  | { type: "ArrayExpression"; elements: Node[] }
  | { type: "UnaryExpression"; argument: Node }
  | { type: "BinaryExpression" | "LogicalExpression"; left: Node; right: Node }
  | { type: "ConditionalExpression"; test: Node; consequent: Node; alternate: Node }
  | { type: "CallExpression"; callee: Node; arguments: Node[] };

/** Casbin runs a matcher in this process, and would let it call the JavaScript methods of any value. */
export function checkMatcher(matcher: string): void {
  // These are Casbin's own steps, so that the tree that is checked is the tree that runs.
  addBinaryOp("in", 1, Util.customIn as Parameters<typeof addBinaryOp>[2]);
  // Casbin pastes a rule's text in place of `eval(…)` before it parses, even inside a string.
  if (Util.hasEval(matcher) || !isPlain(parse(Util.bracketCompatible(matcher)) as Node)) {
    throw new Error(
      "the matcher may use only the fields of r and p, literals, lists, operators, g and Casbin's built-in functions; no methods, properties or eval",
    );
  }
}

function isPlain(node: Node): boolean {
  switch (node.type) {
    case "Literal":
      return true;
    case "Identifier":
      return FIELD.test(node.name);
    case "ArrayExpression":
      return node.elements.every(isPlain);
    case "UnaryExpression":
      return isPlain(node.argument);
    case "BinaryExpression":
    case "LogicalExpression":
      return isPlain(node.left) && isPlain(node.right);
    case "ConditionalExpression":
      return [node.test, node.consequent, node.alternate].every(isPlain);
    case "CallExpression":
      return (
        node.callee.type === "Identifier" && FUNCTION.test(node.callee.name) && node.arguments.every(isPlain)
      );
    default:
      return false;
  }
}
