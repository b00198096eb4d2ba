import { expect, test } from "vitest";
import { faultsOf, shipped } from "./fixtures.ts";

const faultsWith = (clause: string) =>
  faultsOf({ model: shipped.model.replace(/^m = /m, `m = (${clause}) && `) });

test.each([
  'r.sub.toString() != ""',
  'r.sub["toString"]() != ""',
  "r.sub.length > 0",
  'keyMatch(r.sub.trim(), "*")',
  'true || r.sub in ["a", r.obj.trim()]',
  "true ? true : !r.obj.trim()",
  'toString() != ""',
  "keyMatch != null",
  "this != null",
  'r.sbu != "local:eve"',
  "true || eval(p.sub)",
  'r.sub != "eval(p_sub)"',
])("a matcher with %s is refused", async (clause) => {
  expect(await faultsWith(clause)).toMatch(/^model.conf:18: the matcher may use only /);
});

test.each([
  'r.act in ("call", "audit")',
  'r.act in ["call", "audit"]',
  '!regexMatch(r.sub, "^guest:") && globMatch(r.act, "*")',
  'r.sub != "corp:a.trim()" && 1 + 1 > -1',
])("a matcher with %s loads", async (clause) => {
  const model = shipped.model.replace(
    /^m = .*/m,
    `m = (g(r.sub, p.sub))&&(${clause})&&keyMatch(r.obj, p.obj)&&r.act == p.act&&(p.eft == "allow" ? r.risk <= p.risk : r.risk >= p.risk)`,
  );
  expect(await faultsOf({ model })).toBe("");
});
