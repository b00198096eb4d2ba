// biome-ignore-all lint/suspicious/noTemplateCurlyInString: ${NAME} is the syntax under test
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { SetupError } from "../../src/base/setup-error.ts";
import { parseYaml } from "../../src/base/yaml-file.ts";

const agent = z.strictObject({
  url: z.string(),
  auth: z
    .union([z.strictObject({ header: z.string() }), z.strictObject({ clientId: z.string() })])
    .optional(),
});
const schema = z.strictObject({
  listen: z.string().default("here"),
  port: z.int().optional(),
  tls: z.union([z.boolean(), z.strictObject({ ca: z.string() })]).optional(),
  debug: z.boolean().optional(),
  agents: z.record(z.string().regex(/^[a-z]+$/, "must be lower case"), agent).default({}),
  issuers: z.array(z.strictObject({ audience: z.string() }).transform((each) => each.audience)).optional(),
  checked: z
    .string()
    .superRefine((value, context) => context.addIssue(`${value} is wrong`))
    .optional(),
});

function faultsOf(text: string, env?: NodeJS.ProcessEnv): string[] {
  try {
    parseYaml("c.yaml", text, schema, { env });
  } catch (error) {
    if (error instanceof SetupError) return error.message.split("\n");
    throw error;
  }
  return [];
}

test("reads values and finds their lines, whatever the line ends", () => {
  const text = "\uFEFF# note\r\nagents:\r\n\r\n  orders:\r\n    url: u\r\nissuers:\r\n  - audience: a\r\n";
  const { value, lineOf } = parseYaml("c.yaml", text, schema);
  expect(value).toEqual({ listen: "here", agents: { orders: { url: "u" } }, issuers: ["a"] });
  expect(lineOf(["agents", "orders", "url"])).toBe(5);
  expect(lineOf(["agents", "orders", "absent"])).toBe(4);
  expect(lineOf(["issuers", 0])).toBe(7);
});

test("an empty file is an empty map", () => {
  expect(parseYaml("c.yaml", "# nothing\n", schema).value).toEqual({ listen: "here", agents: {} });
});

test("reports every fault at once, and the nearest key through any wrapper", () => {
  const text = `lisen: x
agents:
  orders:
    uri: u
    auth: { header: h, clientID: c }
  Billing: { url: u }
issuers:
  - { audience: 7, audiense: a }
tls: { ca: c, zzzzzz: 1 }
port:
`;
  expect(faultsOf(text)).toEqual([
    'c.yaml:1: lisen: unknown key; did you mean "listen"?',
    "c.yaml:3: agents.orders.url: is required; expected text",
    'c.yaml:4: agents.orders.uri: unknown key; did you mean "url"?',
    "c.yaml:5: agents.orders.auth.clientID: unknown key; expected one of header",
    "c.yaml:6: agents.Billing: must be lower case",
    "c.yaml:8: issuers[0].audience: expected text; put it in quotes",
    'c.yaml:8: issuers[0].audiense: unknown key; did you mean "audience"?',
    "c.yaml:9: tls.zzzzzz: unknown key; expected one of ca",
    "c.yaml:10: port: has no value; expected a number",
  ]);
});

test("says what a value that fits no form of a union could be", () => {
  expect(faultsOf("tls: yes")).toEqual([
    "c.yaml:1: tls: expected true or false, or expected a map of keys and values",
  ]);
});

test.each([
  ["listen: a\nport: 1\nlisten: b", 'c.yaml:3: the key "listen" is already set on line 1'],
  ["agents:\n\torders: {}", "c.yaml:2: YAML is indented with spaces"],
  ["listen: a\n---\nlisten: b", "c.yaml:2: a second document"],
  ["issuers: &loop [*loop]", "c.yaml:1: a value that starts with"],
  ["agents: { a: { url: ${URL} } }", "inside { } or [ ]"],
  ["listen:\u00a0a\nport: 1", "c.yaml:1: a no-break space"],
  ["- a", "c.yaml:1: expected a map"],
])("refuses %j", (text, fault) => {
  expect(faultsOf(text).join()).toContain(fault);
});

test("follows anchors and merges, but not an alias bomb", () => {
  const uses = Array.from({ length: 500 }, (_, n) => `  ${"b".repeat(n + 1)}: { <<: *one }`);
  const { value } = parseYaml("c.yaml", ["agents:", "  a: &one { url: u }", ...uses].join("\n"), schema);
  expect(value.agents.bbb).toEqual({ url: "u" });

  const levels = Array.from({ length: 9 }, (_, n) => `k${n + 1}: &k${n + 1} [${`*k${n},`.repeat(9)}]`);
  expect(faultsOf(["k0: &k0 [x]", ...levels].join("\n")).join()).toMatch(/^c.yaml:\d+: the aliases expand/);
});

describe("the environment", () => {
  test("fills text, numbers and booleans", () => {
    const text = "listen: ${PORT}/$${KEPT}\nport: ${PORT}\ndebug: ${ON}\ntls: ${ON}";
    const { value } = parseYaml("c.yaml", text, schema, { env: { PORT: "80", ON: "true" } });
    expect(value).toMatchObject({ listen: "80/${KEPT}", port: 80, debug: true, tls: true });
  });

  test("is left alone unless it is given", () => {
    expect(parseYaml("c.yaml", "listen: ${HOME}", schema).value.listen).toBe("${HOME}");
  });

  test("an unset or malformed name is one fault, with its line", () => {
    expect(faultsOf("\nport: ${PORT}\nlisten: ${A:-b}", {})).toEqual([
      "c.yaml:2: the environment variable PORT is not set",
      expect.stringContaining("c.yaml:3: expected ${NAME}"),
    ]);
  });

  test("any value arrives as it is, and adds no YAML", () => {
    const pieces = fc.constantFrom("\nport: 1", "${OTHER}", "$&", '"', "#", "*a", "true", "1", " ");
    fc.assert(
      fc.property(fc.string({ unit: pieces }), (V) => {
        const { value } = parseYaml("c.yaml", "listen: ${V}", schema, { env: { V } });
        expect(value).toEqual({ listen: V, agents: {} });
      }),
      { seed: 1 },
    );
  });
});

test.each([
  "checked: ${SECRET}",
  "port: ${SECRET}",
  "port: hunter2",
  "listen: *hunter2",
  "listen: !hunter2",
  "listen: |hunter2",
  'listen: "a"hunter2',
  "listen: ${hunter2",
  "tls: { ca: a,hunter2 }",
  "tls: { ca:hunter2 }",
])("no fault quotes the secret in %j", (text) => {
  const faults = faultsOf(text, { SECRET: "hunter2" });
  expect(faults).not.toEqual([]);
  expect(faults.join()).not.toContain("hunter2");
});

test("any text is read or refused with a line", () => {
  const unit = fc.constantFrom(..."{}[]:,-?&*!|>'\"#%\n\t ", "<<", ": ", "tls", "a", "${");
  fc.assert(
    fc.property(fc.string({ unit, maxLength: 14 }), (text) => {
      for (const fault of faultsOf(text, {})) expect(fault).toMatch(/^c\.yaml:[1-9]\d*: /);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test.each([
  ["lists", `a:\n  ${"- ".repeat(20_000)}1\nb: 1`],
  ["brackets", `a: ${"[".repeat(20_000)}${"]".repeat(20_000)}`],
])("%s that are nested too deeply for the parser are a fault of the file", (_, text) => {
  expect(() => parseYaml("deep.yaml", text, z.unknown())).toThrow(/^deep\.yaml:\d: .* nested too deeply$/);
});
