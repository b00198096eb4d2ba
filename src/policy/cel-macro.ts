import type { ASTNode, Environment } from "@marcbachmann/cel-js";

// What the CEL library shows only to its macros.

export type Run = (operand: ASTNode) => unknown;
export type Operands = [ASTNode, ASTNode?];

interface Checker {
  check(operand: ASTNode, context: unknown): unknown;
}

interface Evaluator {
  run(operand: ASTNode, context: unknown): unknown;
  debugType(value: unknown): unknown;
  debugTypeDeep(value: unknown): unknown;
}

const DEEPEST_TYPE = 4;

/** Unlike a function, it has the very type of its first operand, and runs only the operands that it wants. */
export function addMacro(
  cel: Environment,
  signature: string,
  evaluate: (run: Run, operands: Operands, evaluator: Evaluator) => unknown,
): void {
  cel.registerFunction(`${signature}: dyn`, ({ args }: { args: Operands }) => ({
    async: false,
    typeCheck: (checker: Checker, _: unknown, context: unknown) =>
      args.map((operand) => operand && checker.check(operand, context))[0],
    evaluate: (evaluator: Evaluator, _: unknown, context: unknown) =>
      evaluate((operand) => evaluator.run(operand, context), args, evaluator),
  }));
}

/**
 * The library names a value's type by its first member, and that one's, and so on, and keeps each type for ever. So
 * callers could fill the heap with new nestings. This has it stop looking, by a method that it does not document.
 */
export function limitTypeDepth(cel: Environment): void {
  addMacro(cel, "limitTypeDepth(ast)", (_run, _operands, evaluator) => {
    const deepTypeOf = evaluator.debugTypeDeep.bind(evaluator);
    let depth = 0;
    evaluator.debugTypeDeep = (value) => {
      try {
        return ++depth > DEEPEST_TYPE ? evaluator.debugType(value) : deepTypeOf(value);
      } finally {
        depth--;
      }
    };
  });
  cel.evaluate("limitTypeDepth(null)");
}
