import { expect, test } from "vitest";
import { faultsOf, matrixOf, orders, policyOf } from "./fixtures.ts";

const input = {
  properties: { PIN: {}, cards: { items: { $ref: "#/$defs/Card" } }, tax_id: {} },
  $defs: { Card: { properties: { number: {} } } },
};
const output = { anyOf: [{ properties: { password: {} } }] };
const marking = (secret: string[], schemas: object = { input, output }) => ({
  matrix: matrixOf({ "orders/refund": { secret, ...schemas } }),
});

test.each([
  ["pni", "pin"],
  ["args.pinn", "pin"],
  ["card.number", "cards"],
  ["cards.nubmer", "number"],
  ["pasword", "password"],
  ["taxId", "tax_id"],
  ["tax.id", "tax_id"],
])("the secret %s is refused as a slip for %s", async (secret, meant) => {
  expect(await faultsOf(marking([secret]))).toMatch(
    new RegExp(`^matrix.yaml:\\d+: .*did you mean "${meant}"`),
  );
});

test.each([[["pin", "args.Cards.Number", "password"]], [["token"]], [["pin", "pan"]]])(
  "the secrets %j load",
  async (secret) => {
    expect(await faultsOf(marking(secret))).toBe("");
  },
);

test("a card's schemas count too, together with the matrix's", async () => {
  const agent = { ...orders, skills: [{ id: "refund", contract: { output } }] };
  const faults = async (secret: string, schemas: object) =>
    (await policyOf({ policy: "", ...marking([secret], schemas) })).faults([agent]);
  expect(await faults("pasword", {})).toEqual([expect.stringContaining('did you mean "password"')]);
  expect(await faults("password", { input: { properties: { passwords: {} } } })).toEqual([]);
});
