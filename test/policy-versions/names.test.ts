import { afterEach, beforeEach, expect, test } from "vitest";
import { createScene, POLICY, type Scene } from "../support/scene.ts";
import { filesWith, matrixWith } from "./support.ts";

let scene: Scene;
beforeEach(async () => {
  scene = await createScene();
});
afterEach(() => scene.close());

const issuers = [{ name: "corp", issuer: "http://127.0.0.1:1", audience: "countersign" }];
const start = (rules: string) => scene.start({ policy: POLICY + rules, config: { issuers } });

test.each([
  ["p, copr:eve, *, call, L0, deny", 'policy.csv:11: no issuer is called "copr"; did you mean "corp"?'],
  [
    "g, copr:eve, role:intern\ng, role:intern, role:barred\np, role:barred, *, call, L0, deny",
    'policy.csv:11: no issuer is called "copr"',
  ],
  ["p, role:suport, *, call, L0, deny", 'gives anyone role:suport; did you mean "role:support"?'],
  ["g, corp:eve, role:bared\np, role:barred, *, call, L0, deny", "policy.csv:12: a deny would miss"],
  ["g, role:suport, role:barred\np, role:barred, *, call, L0, deny", "policy.csv:11: a deny would miss"],
  ["p, corp:eve, ordres/*, call, L0, deny", 'policy.csv:11: no known agent is called "ordres"'],
])("%j neither starts nor applies", async (rules, fault) => {
  await expect(start(rules)).rejects.toThrow(fault);
  const gateway = await start("p, corp:eve, *, call, L0, deny");
  const files = filesWith({}, rules);
  const applied = await gateway.act("ada", "/v1/policy/apply", { files, reason: "Bar Eve" }).expect(400);
  expect(applied.body.detail).toContain(fault);
  await gateway.act("ada", "/v1/policy/check", { files }).expect(400);
});

test("a matrix entry for a misspelt agent does not start", async () => {
  await expect(scene.start({ matrix: matrixWith({ "order/refund": { risk: "L3" } }) })).rejects.toThrow(
    'did you mean "orders"?',
  );
});

test("an allow for an unknown issuer, and a deny for an agent that is yet to come, only warn", async () => {
  await start(`p, copr:eve, *, call, L0, allow
p, corp:eve, billing/*, call, L0, deny
p, corp:eve, orders2/*, call, L2, deny
p, corp:eve, orders2/*, call, L1, allow`);
  for (const name of ["copr", "billing", "orders2"]) expect(scene.logs.join()).toContain(`called \\"${name}`);
});

test("a denied role may be kept empty as its fault says, and an allowed one only warns", async () => {
  const rules = "p, role:barred, *, call, L0, deny\np, role:later, *, call, L0, allow\n";
  const fault = await start(rules).catch((error) => error);
  const gateway = await start(rules + fault.message.split("empty group: ")[1]);
  expect((await gateway.act("ada", "/v1/policy/check")).body.warnings).toEqual([
    expect.stringContaining("gives anyone role:later"),
  ]);
});

test("an agent that has gone does not stop the next start", async () => {
  const policy = `${POLICY}p, local:bot, orders2/*, call, L0, deny`;
  const agent = { url: scene.agent.url };
  await scene.start({ policy, config: { agents: { orders: agent, orders2: agent } } });
  await scene.start({ policy });
  expect(scene.logs.join()).toContain('no known agent is called \\"orders2');
});
