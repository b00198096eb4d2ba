import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { filesWith } from "../policy-versions/support.ts";
import { createScene, type Scene } from "../support/scene.ts";

let scene: Scene;
beforeAll(async () => {
  scene = await createScene();
});
afterAll(() => scene.close());

test("only an admin can have the gateway run a matcher that is new to it", async () => {
  const gateway = await scene.start();
  const stock = readFileSync("policies/model.conf", "utf8");
  const own = { ...filesWith(), model: stock.replace(/^m = /m, 'm = r.sub != "nobody" && ') };
  const check = (who: any, files: object) => gateway.act(who, "/v1/policy/check", { files });

  const bodies = {
    check: {},
    test: { tests: "" },
    explain: { caller: { id: "local:bot" }, call: "orders/note" },
  };
  for (const [route, body] of Object.entries(bodies)) {
    await gateway.act("cora", `/v1/policy/${route}`, { ...body, files: own }).expect(403);
  }
  expect((await scene.events()).at(-1)).toMatchObject({ type: "access.refused", actor: "local:cora" });
  await check("ada", own).expect(200);

  await gateway.act("ada", "/v1/policy/apply", { files: own, reason: "A matcher of our own" }).expect(200);
  for (const files of [own, filesWith(), { ...own, model: stock }]) await check("cora", files).expect(200);
});
