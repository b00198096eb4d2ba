import fc from "fast-check";
import { expect, test } from "vitest";
import { spreadsheetText } from "../../src/audit/replay/exports.ts";
import { SecretValues } from "../../src/audit/replay/secret-values.ts";
import { asTree } from "../../src/audit/replay/tree.ts";

const seeded = { seed: 5, numRuns: 300 };

function hide(text: string, ...secrets: string[]) {
  const values = new SecretValues();
  for (const secret of secrets) values.add(secret);
  return values.hideIn(text, () => true);
}

test("a secret is found in any text, however it is spaced", () => {
  const [around, secret] = [fc.string({ unit: "grapheme" }), fc.stringMatching(/^[0-9A-F𠮷张]{8,20}$/u)];
  fc.assert(
    fc.property(around, secret, around, fc.constantFrom("", " ", "-"), (before, value, after, gap) => {
      const written = [...value.toLowerCase()].join(gap);
      expect(hide(before + written + after, value)).not.toContain(written);
    }),
    seeded,
  );
});

test.each([
  ["pin 123, order 41234", ["123"], "pin [secret], order 41234"],
  ["退款给张三了", ["张三"], "退款给[secret]了"],
  ["abcdefghij!", ["abcdefg", "defghij"], "[secret]!"],
  ["1 of 2", ["1"], "1 of 2"],
])("%s", (text, secrets, shown) => {
  expect(hide(text, ...secrets)).toBe(shown);
});

test("long values are looked for by their beginnings, however many lengths they have", () => {
  const key = Array.from({ length: 50 }, (_, index) => 10 + index).join("");
  expect(hide(`key ${key}, then`, key)).toBe("key [secret], then");
  expect(hide(`key ${key.slice(0, 70)}`, key)).toBe("key [secret]");
  expect(hide(`key ${key.slice(0, 60)}`, key)).toBe(`key ${key.slice(0, 60)}`);

  const alike = Array.from({ length: 2_000 }, (_, index) => `${"a".repeat(64 + index)}b`);
  expect(hide(`b ${"a".repeat(3_000)}`, ...alike)).toBe("b [secret]");
});

test("no cell starts a formula, whichever separator the spreadsheet expects", () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...'=+-@;\t\r\n "a1') }), (text) => {
      for (const cell of spreadsheetText(text).split(/[;\t\r\n]/)) expect(cell).not.toMatch(/^[ "]*[=+\-@]/);
    }),
    seeded,
  );
});

test("what a spreadsheet would turn into another number stays text", () => {
  const changed = ["007", "123456789012345678", "12e45", "3-4", "1.10"];
  expect(changed.map(spreadsheetText)).toEqual(changed.map((text) => `'${text}`));
  const kept = ["1001", "A-1001", "2027-01-02T03:04:05.000Z", "订单"];
  expect(kept.map(spreadsheetText)).toEqual(kept);
});

test("a tree puts each task below its parent", () => {
  const tasks = [{ id: "a" }, { id: "b", parentTaskId: "unseen" }, { id: "c", parentTaskId: "a" }];
  expect(asTree(tasks).map(({ task, depth }) => task.id + depth)).toEqual(["a0", "c1", "b0"]);
});
