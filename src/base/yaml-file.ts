import { z } from "zod";
import { Faults } from "./faults.ts";
import { suggest } from "./nearest.ts";
import { pathKey, readYamlDocument, type YamlDocument } from "./yaml-document.ts";

interface YamlFile<T> {
  value: T;
  /** The line of the entry at `path`, or of the nearest one around it that is written out. */
  lineOf(path: PropertyKey[]): number;
}

type Issue = z.core.$ZodIssue;

/**
 * Throws one `SetupError` with a `file:line: cause` for each fault, and quotes no value in it. The schema's
 * objects should be `z.strictObject`s. With `env`, `${NAME}` in a value reads it, and `$${` is a plain `${`.
 */
export function parseYaml<T>(
  file: string,
  text: string,
  schema: z.ZodType<T>,
  options: { env?: NodeJS.ProcessEnv } = {},
): YamlFile<T> {
  const faults = new Faults(file);
  const document = readYamlDocument(text, faults);
  const filled = options.env ? fillFromEnvironment(document, options.env, faults) : undefined;

  const check = (): z.ZodSafeParseResult<T> => schema.safeParse(document.toValue(), { error: plainMessage });
  let result = check();
  if (filled && result.error && retype(result.error.issues, document, filled)) result = check();

  for (const { path, message } of (result.error?.issues ?? []).flatMap(explain)) {
    if (filled?.unset.has(pathKey(path))) continue;
    const cause = filled ? conceal(message, filled) : message;
    faults.add(document.lineOf(path), path.length > 0 ? `${z.core.toDotPath(path)}: ${cause}` : cause);
  }
  faults.throwIfAny();
  return { value: result.data as T, lineOf: document.lineOf };
}

interface Filled {
  /** The paths of the values that read the environment, and of those among them that found nothing. */
  paths: Set<string>;
  unset: Set<string>;
  values: Map<string, string>;
}

/** This runs on parsed values, so nothing in the environment can add YAML of its own. */
function fillFromEnvironment(document: YamlDocument, env: NodeJS.ProcessEnv, faults: Faults): Filled {
  const filled: Filled = { paths: new Set(), unset: new Set(), values: new Map() };
  for (const [path, { node, line }] of document.scalars) {
    if (typeof node.value !== "string") continue;
    node.value = node.value.replace(/\$\$\{|\$\{(?:([A-Za-z_]\w*)\})?/g, (match, name?: string) => {
      if (match === "$${") return "${";
      const value = name && Object.hasOwn(env, name) ? env[name] : undefined;
      if (name && value !== undefined) {
        filled.paths.add(path);
        filled.values.set(name, value);
        return value;
      }
      filled.unset.add(path);
      const malformed = `expected \${NAME}, with only letters, digits and _; write $\${ for a plain \${`;
      faults.add(line, name ? `the environment variable ${name} is not set` : malformed);
      return "";
    });
  }
  return filled;
}

/** The environment holds only text. It becomes a number or a boolean where the schema asks for one. */
function retype(issues: readonly Issue[], document: YamlDocument, filled: Filled): boolean {
  let changed = false;
  for (const issue of issues) {
    const path = pathKey(issue.path);
    const node = filled.paths.has(path) ? document.scalars.get(path)?.node : undefined;
    const forms = issue.code === "invalid_union" ? issue.errors.flat() : [issue];
    if (!node || !forms.some(({ code }) => code === "invalid_type")) continue;
    if (!/^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$/.test(String(node.value))) continue;
    node.value = JSON.parse(String(node.value));
    changed = true;
  }
  return changed;
}

const SHORTEST_SECRET = 6;

/** Zod's own messages quote no input, but a schema's may. */
function conceal(message: string, { values }: Filled): string {
  let concealed = message;
  for (const [name, value] of values) {
    if (value.length >= SHORTEST_SECRET) concealed = concealed.replaceAll(value, () => `\${${name}}`);
  }
  return concealed;
}

const TYPE_NAMES: Record<string, string> = {
  array: "a list",
  boolean: "true or false",
  int: "a whole number",
  number: "a number",
  object: "a map of keys and values",
  record: "a map of keys and values",
  string: "text",
};

// A finished issue no longer names its schema, so the schema's keys are noted while it still does.
const knownKeys = new WeakMap<readonly string[], string[]>();

function plainMessage(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "unrecognized_keys" && issue.inst instanceof z.ZodObject) {
    knownKeys.set(issue.keys, Object.keys(issue.inst.shape));
  }
  if (issue.code !== "invalid_type" && issue.code !== "invalid_value") return undefined;
  const expected =
    issue.code === "invalid_type"
      ? (TYPE_NAMES[issue.expected] ?? issue.expected)
      : issue.values.map(String).join(" or ");
  if (issue.input === undefined) return `is required; expected ${expected}`;
  if (issue.input === null) return `has no value; expected ${expected}`;
  const needsQuotes = expected === "text" && typeof issue.input !== "object";
  return `expected ${expected}${needsQuotes ? "; put it in quotes" : ""}`;
}

function explain(issue: Issue): { path: PropertyKey[]; message: string }[] {
  if (issue.code === "unrecognized_keys") {
    return issue.keys.map((key) => ({
      path: [...issue.path, key],
      message: `unknown key; ${suggest(key, knownKeys.get(issue.keys) ?? [])}`,
    }));
  }
  const inner = issue.code === "invalid_key" ? issue.issues : likeliestBranch(issue);
  if (!inner) return [issue];
  return inner.flatMap(explain).map(({ path, message }) => ({ path: [...issue.path, ...path], message }));
}

/** Of a union's forms, the one that the value has the right type for and misses by the least. */
function likeliestBranch(issue: Issue): Issue[] | undefined {
  if (issue.code !== "invalid_union") return undefined;
  const isOtherType = ({ code, path }: Issue): boolean =>
    path.length === 0 && (code === "invalid_type" || code === "invalid_value");
  const [branch] = issue.errors
    .filter((issues) => !issues.some(isOtherType))
    .sort((one, other) => one.length - other.length);
  const [first] = issue.errors.flat();
  if (branch || !first || issue.message !== "Invalid input") return branch;
  return [{ ...first, message: issue.errors.map(([each]) => each?.message).join(", or ") }];
}
