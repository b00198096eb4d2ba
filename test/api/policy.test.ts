import { afterAll, beforeAll, expect, test } from "vitest";
import { filesWith } from "../policy-versions/support.ts";
import { createScene, type Scene } from "../support/scene.ts";

let scene: Scene;
beforeAll(async () => {
  scene = await createScene();
});
afterAll(() => scene.close());

const question = { caller: { id: "local:bot" }, call: "orders/note" };

test("only an admin can have the gateway run files or tests, and an auditor can ask about what is stored", async () => {
  const gateway = await scene.start();
  const tests = JSON.stringify({ cases: [{ ...question, expect: "deny" }] });
  const files = filesWith();
  for (const [route, body] of Object.entries({
    check: { files },
    explain: { ...question, files },
    test: { tests },
  })) {
    await gateway.act("cora", `/v1/policy/${route}`, body).expect(403);
    expect((await scene.events()).at(-1)).toMatchObject({ type: "access.refused", actor: "local:cora" });
    await gateway.act("ada", `/v1/policy/${route}`, body).expect(200);
  }
  await gateway.act("cora", "/v1/policy/check").expect(200);
  await gateway.act("cora", "/v1/policy/explain", { ...question, version: "active" }).expect(200);
});

test("a caller in a question has no more groups than a real one can", async () => {
  const gateway = await scene.start();
  const explain = (count: number) => {
    const caller = { id: "local:bot", groups: Array(count).fill("local:group:a") };
    return gateway.act("cora", "/v1/policy/explain", { ...question, caller });
  };
  await explain(1_000).expect(200);
  expect((await explain(5_000).expect(400)).body.field).toBe("caller.groups");
});
