import fc from "fast-check";
import { afterEach, beforeEach, expect, test } from "vitest";
import {
  createScene,
  eventually,
  message,
  POLICY,
  type Replica,
  refund,
  type Scene,
} from "../support/scene.ts";
import { filesWith, matrixWith, NO_NOTES } from "./support.ts";

let scene: Scene;

beforeEach(async () => {
  scene = await createScene();
});
afterEach(() => scene.close());

const CAPPED = {
  "orders/note": {
    risk: "L1",
    limits: [{ count: true, per: "caller", within: "1h", over: 2, effect: "deny" }],
  },
};

async function backtest(gateway: Replica, body: object) {
  return (await gateway.act("ada", "/v1/policy/backtest", body).expect(200)).body.report;
}

test("it reports what changes, with examples for those who may audit them", async () => {
  const gateway = await scene.start();
  for (const sent of [message("note"), message("note"), message("lookup"), refund(40), refund(600)])
    await gateway.send(sent);
  const raise = [{ when: "args.amount > 500", quorum: 3 }];
  const files = filesWith(
    { "orders/refund": { risk: "L2", raise }, "orders/lookup": { risk: "L2" } },
    NO_NOTES,
  );

  expect(await backtest(gateway, { files })).toMatchObject({
    summary:
      "2 calls newly denied, 1 call newly held, 1 call with other approvers, 3 more approvals for role:finance",
    judged: 5,
    examples: [],
  });
  const [candidate] = (await gateway.get("cora", "/v1/policy/versions")).body.items;
  expect(candidate).toMatchObject({ active: false, activation: null });
  expect(candidate.backtest.report.examples[0]).toMatchObject({
    change: "newlyDenied",
    caller: "local:bot",
    before: { effect: "allow" },
    after: { rule: "policy.csv:11" },
  });
  expect((await backtest(gateway, { files, to: "2020-01-01" })).judged).toBe(0);
});

test("a call meets the agent as it was then, and one that cannot be judged is counted by cause", async () => {
  const matrix = matrixWith({
    "orders/note": { risk: "L1", input: { type: "object", required: ["order"] } },
  });
  const then = await scene.start({ matrix });
  await then.send(message("lookup"));
  await then.rpc("bot", "SendMessage", message("note", {}));
  const {
    content: _erased,
    id: _id,
    contentDigest: _digest,
    ...event
  } = (await scene.events()).find(({ type }) => type === "call.allowed");
  await scene.log.commit({ events: [event] });
  await then.stop();

  const now = await scene.start({ matrix, orders: { enforcesSkill: false } });
  expect(await backtest(now, { version: "active" })).toMatchObject({
    summary: "no change",
    judged: 1,
    unjudged: { contentErased: 1, refusedInput: 1 },
  });
});

test("a verdict that is recorded without its facts is counted as not judged", async () => {
  const gateway = await scene.start();
  await scene.log.commit({ events: [{ type: "call.allowed", actor: "local:bot", agent: "orders" }] });
  await gateway.send(message("lookup"));
  expect(await backtest(gateway, { version: "active" })).toMatchObject({
    judged: 1,
    unjudged: { agentUnknown: 1 },
  });
});

test("a new limit adds up the recorded calls, and gets back what a rejected one counted", async () => {
  const gateway = await scene.start();
  await gateway.reject("fay", await gateway.send(refund(0.3)), "No");
  for (const amount of [0.1, 0.2, 0.01]) await gateway.send(refund(amount));
  const limits = [{ sum: "args.amount", per: "caller", within: "1d", over: 0.3, effect: "deny" }];
  const report = await backtest(gateway, { files: filesWith({ "orders/refund": { risk: "L2", limits } }) });
  expect(report.summary).toBe("1 call newly denied, 1 fewer approval for role:finance");
});

test("a later turn keeps the level that the candidate gave its task, and a draft's votes count once", async () => {
  const drafted = { "orders/note": { risk: "L3", drafts: true, summary: "optional" } };
  const gateway = await scene.start({ matrix: matrixWith(drafted) });
  scene.agent.script = (turn) => turn.status("INPUT_REQUIRED", "Which one?");
  const { id: taskId } = await gateway.send(message("lookup"), "sam");
  scene.agent.script = (turn) => {
    turn.artifact([{ text: "Done" }]);
    turn.status("COMPLETED");
  };
  await gateway.send(message(undefined, {}, { taskId }), "sam");
  await gateway.send(message("note"));
  expect(await backtest(gateway, { version: "active" })).toMatchObject({ summary: "no change", judged: 4 });

  // The condition is on the clock, and matches the first turn alone.
  const { judgedAtMs } = (await scene.events(taskId))[0].detail;
  const raise = [{ when: `now <= timestamp("${new Date(judgedAtMs).toISOString()}")`, risk: "L1" }];
  const files = filesWith({
    "orders/lookup": { risk: "L0", raise },
    "orders/note": { ...drafted["orders/note"], quorum: 2 },
  });
  expect((await backtest(gateway, { files })).summary).toBe(
    "2 calls at another level, 1 call with other approvers, 1 more approval for role:finance",
  );
});

test("the active policy over its own traffic reports no change", async () => {
  const matrix = matrixWith({
    "orders/note": {
      risk: "L1",
      raise: [{ when: 'caller.kind == "person"', risk: "L2" }],
      limits: [{ count: true, per: "caller", within: "1h", over: 4, effect: "deny" }],
      summary: "optional",
    },
    "orders/refund": {
      risk: "L1",
      businessId: "args.order",
      summary: "optional",
      raise: [
        { when: "args.amount > 900", risk: "L3", stages: [{ name: "lead", approvers: ["local:fay"] }] },
      ],
      limits: [
        { sum: "args.amount", per: "businessId", within: "1h", over: 1_000, risk: "L2" },
        { sum: "args.amount", per: "caller", within: "1h", over: 4_000, effect: "deny" },
      ],
    },
  });
  const gateway = await scene.start({ matrix, policy: `${POLICY}p, local:otherbot, *, call, L3, deny` });
  const step = fc.record({
    who: fc.constantFrom("bot", "bot", "otherBot", "sam", "stranger"),
    skill: fc.constantFrom("lookup", "note", "refund", "refund", "refund", undefined),
    args: fc.record({
      order: fc.constantFrom("A", "B", "C", "D"),
      amount: fc.integer({ min: 1, max: 1_000 }),
    }),
    more: fc.constantFrom({}, {}, {}, { contextId: "talk" }),
    vote: fc.constantFrom("approve", "reject", undefined),
  });
  const traffic = fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 12 }), async (steps) => {
    const from = new Date().toISOString();
    for (const { who, skill, args, more, vote } of steps) {
      const { result } = await gateway.rpc(who, "SendMessage", message(skill, args, more));
      if (vote && result?.task.status.state === "TASK_STATE_AUTH_REQUIRED")
        await gateway[vote]("fay", result.task, "Seen");
    }
    const report = await backtest(gateway, { version: "active", from });
    expect(report).toMatchObject({ summary: "no change", judged: steps.length });
  });
  await fc.assert(traffic, { seed: 5, numRuns: 8, endOnFailure: true });
  const denials = (await scene.events()).filter(({ type }) => type === "call.denied");
  expect(denials.some(({ rule }) => rule.startsWith("matrix.yaml"))).toBe(true);
});

test("a shadow decides nothing, and its totals survive a change of replica", async () => {
  const first = await scene.start();
  await first.send(message("note"));
  await first.act("ada", "/v1/policy/shadow", { files: filesWith(CAPPED) }).expect(201);
  await first.act("ada", "/v1/policy/shadow", { version: "active" }).expect(409);
  const reaches = (replica: Replica, report: object) =>
    eventually(async () =>
      expect((await replica.get("cora", "/v1/policy/shadow")).body).toMatchObject({ behind: 0, report }),
    );

  for (let call = 0; call < 3; call++) await first.send(message("note"));
  await reaches(first, { judged: 3, summary: "1 call newly denied" });
  await first.stop();

  const [second, third] = [await scene.start(), await scene.start()];
  for (const replica of [second, third]) await replica.send(message("note"));
  await reaches(second, { judged: 5, summary: "3 calls newly denied" });

  expect((await third.remove("ada", "/v1/policy/shadow").expect(200)).body.report.judged).toBe(5);
  await third.remove("ada", "/v1/policy/shadow").expect(404);
  await third.act("ada", "/v1/policy/shadow", { version: "active" }).expect(201);
  await reaches(second, { judged: 0 });
});
