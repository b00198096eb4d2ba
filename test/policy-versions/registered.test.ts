import { expect, onTestFinished, test } from "vitest";
import { createScene, POLICY } from "../support/scene.ts";

test("the card of a registered agent called constructor cannot stop start-up", async () => {
  const scene = await createScene();
  onTestFinished(() => scene.close());
  const gateway = await scene.start();
  await gateway
    .act("ada", "/v1/admin/agents", { name: "constructor", settings: { url: scene.agent.url } })
    .expect(201);

  await scene.start({ policy: `${POLICY}p, local:bot, constructor/gone, call, L0, deny` });
  expect(scene.logs.join()).toContain("constructor has no skill");
});
