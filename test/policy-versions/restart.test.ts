import { afterEach, beforeEach, expect, test } from "vitest";
import { createScene, message, POLICY, type Replica, type Scene } from "../support/scene.ts";
import { filesWith, NO_NOTES } from "./support.ts";

let scene: Scene;

const apply = (gateway: Replica, rules: string) =>
  gateway.act("ada", "/v1/policy/apply", { files: filesWith({}, rules), reason: "Urgent" }).expect(200);
const start = (rules: string) => scene.start({ policy: POLICY + rules });
const refusesNotes = async (gateway: Replica) =>
  (await gateway.rpc("bot", "SendMessage", message("note"))).reason === "policy_denied";

beforeEach(async () => {
  scene = await createScene();
  await apply(await start(""), NO_NOTES);
});
afterEach(() => scene.close());

test("changed files do not undo what an admin applied", async () => {
  expect(await refusesNotes(await start("# a comment"))).toBe(true);
  expect(scene.logs.join()).toContain("--use-policy-files");
});

test("once the files have caught up, they rule again", async () => {
  await start(NO_NOTES);
  expect(await refusesNotes(await start("# all clear"))).toBe(false);
});

test("so they do once an admin has applied them", async () => {
  await apply(await start("# all clear"), "# all clear");
  expect(await refusesNotes(await start(`${NO_NOTES}# again`))).toBe(true);
});

test("--use-policy-files is the way back in, even with files that have not changed", async () => {
  expect(await refusesNotes((await scene.spawn({}, "--use-policy-files")) as any)).toBe(false);
  expect((await scene.events()).findLast(({ type }) => type === "policy.activated").detail.how).toBe("files");
});
