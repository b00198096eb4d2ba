import {
  type Document,
  type ErrorCode,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  type Scalar,
  type YAMLMap,
} from "yaml";
import type { Faults } from "./faults.ts";

const MOST_ALIAS_COPIES = 10_000;

// The parser's own messages quote the text at fault, which may be a password.
const QUOTE_IT = "put the value in quotes if it is meant as text";
const TOO_DEEP = "the values are nested too deeply";
const SYNTAX: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: "a backslash in double quotes starts an escape; use single quotes",
  BAD_INDENT: "the indentation does not line up, or a bracket is left open",
  BAD_SCALAR_START: `a value starts with a reserved character; ${QUOTE_IT}`,
  BLOCK_AS_IMPLICIT_KEY: `the next line is indented too far, or a value has ": " in it; ${QUOTE_IT}`,
  MISSING_CHAR: "a closing quote, a colon, a comma or a space is missing",
  MULTILINE_IMPLICIT_KEY: "a key needs a colon and a space after it",
  MULTIPLE_DOCS: 'a second document starts here; remove the "---"',
  RESOURCE_EXHAUSTION: TOO_DEEP,
  TAB_AS_INDENT: "YAML is indented with spaces, not tabs",
  TAG_RESOLVE_FAILED: `a value that starts with "!" is a YAML tag; ${QUOTE_IT}`,
  UNEXPECTED_TOKEN: `this is not valid YAML here; ${QUOTE_IT}, as with \${NAME} inside { } or [ ]`,
};

export interface YamlDocument {
  /** Every value that is written out, by `pathKey`. A change to one shows in `toValue`. */
  scalars: ReadonlyMap<string, { node: Scalar; line: number }>;
  /** The line of the entry at `path`, or of the nearest one around it that is written out. */
  lineOf(path: readonly PropertyKey[]): number;
  toValue(): unknown;
}

export function pathKey(path: readonly PropertyKey[]): string {
  return JSON.stringify(path.map(String));
}

function parse(text: string, lineCounter: LineCounter, faults: Faults): Document.Parsed {
  try {
    // The parser's check for repeated keys takes quadratic time, so `readYamlDocument` does it.
    return parseDocument(text, { lineCounter, merge: true, prettyErrors: false, uniqueKeys: false });
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    // The stack has overflowed, on the last line that was read.
    faults.add(lineCounter.lineStarts.length, TOO_DEEP);
    throw faults.toError();
  }
}

/** Reads YAML's syntax, and remembers where each entry stands. */
export function readYamlDocument(saved: string, faults: Faults): YamlDocument {
  // The parser ends no line at a lone CR, so a first comment would swallow the whole file.
  const text = saved.replace(/\r\n?/g, "\n");
  const lineCounter = new LineCounter();
  const document = parse(text, lineCounter, faults);
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    const pasted = text.search(/(^ *|:)\u00a0/m);
    if (pasted >= 0)
      faults.add(lineCounter.linePos(pasted).line, "a no-break space stands where a space should");
    // The errors that follow the first are mostly its echoes.
    faults.add(lineCounter.linePos(error.pos[0]).line, SYNTAX[error.code] ?? `not valid YAML; ${QUOTE_IT}`);
    throw faults.toError();
  }

  const lines = new Map<string, number>();
  const scalars = new Map<string, { node: Scalar; line: number }>();
  const endedAnchors = new Set<string>();
  let lastAliasLine = 1;

  function lineAt(node: unknown): number {
    return lineCounter.linePos((isNode(node) && node.range?.[0]) || 0).line;
  }

  function walk(node: unknown, path: PropertyKey[], line: number): void {
    lines.set(pathKey(path), line);
    if (isAlias(node)) {
      lastAliasLine = line;
      if (!endedAnchors.has(node.source)) {
        faults.add(line, `a value that starts with "*" must name an anchor that ends before it; ${QUOTE_IT}`);
      }
      return;
    }
    if (!isNode(node)) return;
    if (node.anchor) endedAnchors.delete(node.anchor);
    if (isScalar(node)) scalars.set(pathKey(path), { node, line: lineAt(node) });
    if (isMap(node)) walkMap(node, path);
    if (isSeq(node)) for (const [at, item] of node.items.entries()) walk(item, [...path, at], lineAt(item));
    if (node.anchor) endedAnchors.add(node.anchor);
  }

  function walkMap(map: YAMLMap, path: PropertyKey[]): void {
    for (const { key, value } of map.items) {
      const line = lineAt(key);
      if (!isScalar(key) || value === null) {
        // Such a "key" is often the tail of a secret that has a comma in it, so it is not quoted.
        faults.add(line, `an entry is not "key: value", with a space after the colon; ${QUOTE_IT}`);
        continue;
      }
      const name = typeof key.value === "symbol" ? "<<" : String(key.value);
      const firstLine = lines.get(pathKey([...path, name]));
      if (firstLine === undefined) walk(value, [...path, name], line);
      else faults.add(line, `the key ${JSON.stringify(name)} is already set on line ${firstLine}`);
    }
  }

  walk(document.contents, [], lineAt(document.contents));
  faults.throwIfAny();

  return {
    scalars,
    lineOf(path) {
      for (let length = path.length; ; length--) {
        const line = lines.get(pathKey(path.slice(0, length)));
        if (line !== undefined) return line;
      }
    },
    toValue() {
      try {
        return document.toJS({ maxAliasCount: MOST_ALIAS_COPIES }) ?? {};
      } catch (cause) {
        const tooMany = `the aliases expand to more than ${MOST_ALIAS_COPIES} copies`;
        faults.add(lastAliasLine, cause instanceof ReferenceError ? tooMany : '"<<" can only merge a map');
        throw faults.toError();
      }
    },
  };
}
