import { RE2JS } from "re2js";

export interface LinearRegex {
  test(text: string): boolean;
  /** Ajv tells patterns apart by this. */
  toString(): string;
}

/**
 * JavaScript's own engine backtracks, so one pattern and one input could stall the whole gateway.
 * `spend` is told the most steps that each test can take, before it runs.
 */
export function linearRegex(pattern: string, spend?: (steps: number) => void): LinearRegex {
  const compiled = RE2JS.compile(RE2JS.translateRegExp(pattern));
  return {
    test(text) {
      spend?.(compiled.programSize() * text.length);
      return compiled.test(text);
    },
    toString: () => pattern,
  };
}
