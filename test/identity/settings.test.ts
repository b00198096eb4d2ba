import { expect, test } from "vitest";
import { issuersSettings } from "../../src/identity/settings.ts";

const corp = { name: "corp", issuer: "https://login.example.com", audience: "countersign" };

function faults(issuers: object[]) {
  return issuersSettings
    .safeParse(issuers)
    .error?.issues.map((each) => `${each.path.join(".")}: ${each.message}`);
}

test("issuers and their claim names are optional", () => {
  expect(issuersSettings.parse(undefined)).toEqual([]);
  expect(issuersSettings.parse([{ ...corp, claims: { subject: "oid" } }])[0]?.claims).toEqual({
    subject: "oid",
    groups: "groups",
    name: "name",
    email: "email",
  });
});

test("an issuer that is not a URL needs only a jwksUri", () => {
  expect(faults([{ ...corp, issuer: "cluster", jwksUri: "https://example.com/jwks" }])).toBeUndefined();
});

test.each([
  ...["local", "role", "group", "agent", "system", "email"].map(
    (name) => [{ name }, /^0.name: .*reserved/] as const,
  ),
  [{ name: "corp:group" }, /^0.name: must be up to 32/],
  [{ name: "Local" }, /^0.name: must be up to 32/],
  [{ issuer: "http://login.example.com" }, /^0.issuer: must be an https URL/],
  [{ issuer: "login.example.com" }, /^0.issuer: must be an https URL/],
  [{ jwksUri: "http://127.0.0.1.example.com/jwks" }, /^0.jwksUri: must be an https URL/],
  [{ jwksUri: "https://me:secret@example.com/jwks" }, /^0.jwksUri: .*no user or password/],
  [{ audience: undefined }, /^0.audience: must name this gateway/],
  [{ human: "claims.kind ==" }, /^0.human: is not a valid condition/],
  [{ human: 'claim.kind == "human"' }, /^0.human: .*Unknown variable: claim/],
  [{ human: '"yes"' }, /^0.human: must be true or false/],
  [{ claims: { group: "roles" } }, /^0.claims: Unrecognized key/],
])("%j is refused", (change, fault) => {
  expect(faults([{ ...corp, ...change }])).toEqual([expect.stringMatching(fault)]);
});

test("two issuers share neither a name nor a URL", () => {
  expect(faults([corp, { ...corp, issuer: "https://example.org" }])).toEqual([
    expect.stringMatching(/^1.name/),
  ]);
  expect(faults([corp, { ...corp, name: "b", issuer: `${corp.issuer}/` }])).toEqual([
    expect.stringMatching(/^1.issuer: is listed twice/),
  ]);
});
