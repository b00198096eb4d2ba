import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { needsApproval, RISKS } from "../../src/base/risk.ts";
import {
  besides,
  call,
  matrixOf,
  member,
  orders,
  policyOf,
  raising,
  request,
  stockOrders,
} from "./fixtures.ts";

const demo = await policyOf();
const small = { order: "A-1", amount: 10 };

describe("the shipped policy", () => {
  test("runs a lookup, samples a note and holds a refund", () => {
    expect(demo.judge(call("lookup", small))).toMatchObject({ effect: "allow", risk: "L0", spotCheck: 0 });
    expect(demo.judge(call("note", small))).toMatchObject({ effect: "allow", risk: "L1", spotCheck: 0.1 });
    expect(demo.judge(call("refund", small))).toMatchObject({
      effect: "hold",
      risk: "L2",
      skills: ["refund"],
      binding: "enforced",
      policyVersion: demo.version,
      owner: "role:operations",
      approverRules: [{ skill: "refund", risk: "L2", quorum: 1 }],
      timeoutMs: 30 * 60_000,
      summaryRequired: true,
      display: ["order", "amount"],
      businessId: "A-1",
    });
  });

  test.each([
    [1000, "L2", 1],
    [1000.01, "L3", 2],
  ])("a refund of %d is %s", (amount, risk, quorum) => {
    expect(demo.judge(call("refund", { amount })).approverRules).toEqual([{ skill: "refund", risk, quorum }]);
  });

  test.each([
    [42, "42"],
    [{ id: 1 }, undefined],
    ["", undefined],
    [undefined, undefined],
  ])("the order %j gives the business ID %j", (order, businessId) => {
    expect(demo.judge(call("refund", { order, amount: 1 })).businessId).toBe(businessId);
  });

  test("refuses a skill that the agent does not have", () => {
    expect(() => demo.judge(call("Refund", small))).toThrow(
      expect.objectContaining({ code: "unknown_skill" }),
    );
  });
});

test.each([
  [undefined, undefined, "L3", "undeclared"],
  ["L1", undefined, "L1", "card"],
  ["L2", "L0", "L2", "card"],
  ["L0", "l2", "L2", "matrix.yaml:7"],
  [undefined, "L0", "L0", "matrix.yaml:7"],
] as const)("card %s and matrix %s make %s", async (declaredRisk, inMatrix, risk, riskRule) => {
  const policy = await policyOf({ matrix: matrixOf({ "orders/x": { risk: inMatrix } }) });
  const agent = { ...orders, skills: [{ id: "x", declaredRisk }] };
  expect(policy.judge(call("x", {}, { agent }))).toMatchObject({ risk, riskRule });
  expect(policy.levelOf(agent, "x")).toBe(risk);
});

describe("conditions", () => {
  async function raises(when: string, data: unknown, more = {}) {
    return (await policyOf(raising(when))).judge(call("note", data, more)).effect === "hold";
  }

  test.each([
    ["args.n > 5", { n: 5 }, { n: 6 }],
    ["args.n * 2 - (3 - 1) > -0.5e1 + 13", { n: 5 }, { n: 6 }],
    ["args.n == 6", { n: 5 }, { n: 6 }],
    ["args.to in ['KP', \"IR\"]", { to: "FR" }, { to: "IR" }],
    ["'to' in args && args['to'] != null", { to: null }, { to: 1 }],
    ["has(args.force) ? args.force : !true", {}, { force: true }],
    [
      "args.items.exists(item, item.sku == 'gold')",
      { items: [{ sku: "tin" }] },
      { items: [{ sku: "gold" }] },
    ],
    ["!args.to.matches(r'^(\\w+)+@corp$')", { to: "a@corp" }, { to: `${"a".repeat(5000)}!` }],
    ["args.n > {'EUR': 5, 'JPY': 500}[args.unit]", { n: 6, unit: "JPY" }, { n: 6, unit: "EUR" }],
    ["args.items.exists_one(i, has(i.gift) && i.gift)", { items: [{}] }, { items: [{}, { gift: true }] }],
    ["args.n.map(n, n > 1, n * 2).filter(n, n > 5).size() > 0", { n: [1, 2] }, { n: [3] }],
    ["cel.bind(me, caller.id, args.owner in [me, 'shared'])", { owner: "z" }, { owner: "shared" }],
    ["args.n.exists(n, cel.bind(twice, n + n, twice > 5))", { n: [2] }, { n: [3] }],
    [
      "args.at.exists(at, timestamp(at).getHours('Asia/Tokyo') > 17)",
      { at: ["2030-01-07T08:00:00Z"] },
      { at: ["2030-01-07T09:00:00Z"] },
    ],
  ])("%s", async (when, below, above) => {
    expect([await raises(when, below), await raises(when, above)]).toEqual([false, true]);
  });

  test.each([
    ["args.n > 5", {}],
    ["args.n > 5", { n: "1" }],
    ["args.n > 5", { n: null }],
    ["args.n > 5", [1]],
    ["args.n > 5", null],
    ["args.force", { force: 0 }],
    ["args.force == true", { force: "true" }],
    ["!(args.n != 6)", { n: "6" }],
    ["args.to in ['IR']", { to: ["IR"] }],
    ["'IR' in args.to", { to: [["IR"]] }],
    ["args.items.exists(item, item.n == 1)", { items: [{ n: "1" }] }],
  ])("%s cannot be evaluated on %j, and so raises", async (when, data) => {
    expect(await raises(when, data)).toBe(true);
  });

  test.each(besides(small))("arguments beside %s prove nothing", (_, request) => {
    const verdict = demo.judge(call("refund", small, { request }));
    expect(verdict.risk).toBe("L3");
    expect(verdict.reasons.join()).toContain("counts as true because");
    expect(verdict.reasons.join()).not.toContain("50,000");
  });

  test("the gateway's own metadata and empty fields raise nothing", () => {
    const parts = [{ data: small, mediaType: "application/json", metadata: {} }];
    const sent = request(small, { parts, metadata: { skillId: "refund" }, extensions: [] });
    expect(demo.judge(call("refund", small, { request: sent })).risk).toBe("L2");
  });

  test("those on the caller and the time do not mind text", async () => {
    const text = { request: request(null, { parts: [{ text: "hello" }] }) };
    const when = "now.getHours() >= 18 || 'role:finance' in caller.roles || caller.kind == 'service'";
    expect(await raises(when, null, text)).toBe(false);
    expect(await raises(when, null, { ...text, now: new Date("2030-01-07T19:00:00Z") })).toBe(true);
    expect(await raises(when, null, { ...text, caller: member("support", "finance") })).toBe(true);
  });

  test("the caller must be allowed the raised level", async () => {
    const policy = await policyOf({ policy: "p, local:sam, *, call, L2, allow" });
    expect(policy.judge(call("refund", small)).effect).toBe("hold");
    expect(policy.judge(call("refund", { amount: 5000 })).effect).toBe("deny");
  });
});

describe("a label that does not bind", () => {
  test("brings in every skill's terms, and says why", async () => {
    const matrix = matrixOf(
      {
        "orders/lookup": { risk: "L0", timeout: "1s" },
        "orders/note": { risk: "L2", timeout: "5m", summary: "required" },
        "orders/refund": { risk: "L3", quorum: 2, owner: "corp:lead" },
      },
      { summary: "optional" },
    );
    const policy = await policyOf({ matrix });
    const verdict = policy.judge(call("lookup", small, { agent: stockOrders }));
    expect(verdict).toMatchObject({
      effect: "hold",
      risk: "L3",
      binding: "unbound",
      skills: ["lookup", "note", "refund"],
      owner: "corp:lead",
      timeoutMs: 300_000,
      summaryRequired: true,
      approverRules: [
        { skill: "refund", risk: "L3", quorum: 2 },
        { skill: "note", risk: "L2", quorum: 1 },
      ],
    });
    expect(verdict.reasons[0]).toMatch(
      /all 3 skills.*does not enforce the label "lookup".*set enforcesSkill/,
    );
    expect(policy.judge(call("refund", small)).summaryRequired).toBe(false);
  });

  test("needs the right to each skill, at that skill's level", async () => {
    const rules =
      "p, local:sam, orders/refund, call, L2, allow\np, local:sam, orders/lookup, call, L0, allow\n";
    const unlabelled = call(undefined, small);
    expect((await policyOf({ policy: rules })).judge(unlabelled).reasons[0]).toContain("orders/note at L1");
    const all = await policyOf({ policy: `${rules}p, local:sam, orders/note, call, L1, allow` });
    expect(all.judge(unlabelled).effect).toBe("hold");
  });

  test("is no matter to an agent with one skill", () => {
    const agent = { ...stockOrders, skills: [{ id: "lookup" }] };
    expect(demo.judge(call(undefined, small, { agent }))).toMatchObject({
      effect: "allow",
      binding: "only-skill",
    });
  });
});

describe("an earlier verdict", () => {
  test("keeps its skill and level, whatever is claimed now", () => {
    expect(demo.judge(call("lookup", small, { earlier: { skills: ["refund"], risk: "L3" } }))).toMatchObject({
      skills: ["refund"],
      riskRule: "task",
      approverRules: [{ skill: "refund", risk: "L3" }],
    });
  });

  test("lifts only the skill that can have set its level", () => {
    const earlier = { skills: ["lookup", "note", "refund"], risk: "L3" } as const;
    expect(demo.judge(call(undefined, small, { earlier })).approverRules).toEqual([
      { skill: "refund", risk: "L3", quorum: 1 },
    ]);
  });

  test("widens when its label no longer binds", () => {
    const verdict = demo.judge(
      call(undefined, small, { agent: stockOrders, earlier: { skills: ["lookup"], risk: "L0" } }),
    );
    expect(verdict).toMatchObject({ binding: "unbound", risk: "L2", skills: ["lookup", "note", "refund"] });
  });

  test.each([true, false])("a skill that has gone is L3 (enforcesSkill: %s)", (enforcesSkill) => {
    const agent = { ...orders, enforcesSkill, skills: [{ id: "note" }] };
    const verdict = demo.judge(call("lookup", small, { agent, earlier: { skills: ["lookup"], risk: "L0" } }));
    expect(verdict.approverRules).toEqual([{ skill: "lookup", risk: "L3", quorum: 1 }]);
  });
});

test("no request lowers a level, and every hold has someone to wait for", () => {
  const ids = ["lookup", "note", "refund"];
  const risk = fc.constantFrom(...RISKS);
  const maybe = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 2 });
  const agents = fc.record({
    name: fc.constant("orders"),
    enforcesSkill: fc.boolean(),
    skills: fc.uniqueArray(fc.record({ id: fc.constantFrom(...ids, "new"), declaredRisk: maybe(risk) }), {
      minLength: 1,
      selector: ({ id }) => id,
    }),
  });
  const data = fc.oneof(fc.jsonValue(), fc.record({ amount: fc.oneof(fc.nat(2000), fc.jsonValue()) }));
  const earlier = maybe(fc.record({ skills: fc.subarray(ids, { minLength: 1 }), risk }));
  fc.assert(
    fc.property(agents, fc.nat(5), data, earlier, fc.nat(10), (agent, claim, data, earlier, extra) => {
      const plain = call(agent.skills[claim]?.id, data, { agent, earlier });
      const verdict = demo.judge(plain);
      const reachable = agent.enforcesSkill ? verdict.skills : agent.skills.map(({ id }) => id);
      const floors = [earlier?.risk ?? "L0", ...reachable.map((id) => demo.levelOf(agent, id))];
      expect(floors.filter((floor) => floor > verdict.risk)).toEqual([]);
      expect(verdict.skills).toEqual(expect.arrayContaining([...(earlier?.skills ?? [])]));
      expect(verdict.effect).toBe(needsApproval(verdict.risk) ? "hold" : "allow");
      expect(verdict.approverRules[0]?.risk).toBe(needsApproval(verdict.risk) ? verdict.risk : undefined);
      expect(demo.judge({ ...plain, request: besides(data)[extra]![1] }).risk >= verdict.risk).toBe(true);
    }),
    { seed: 1, numRuns: 1000 },
  );
});
