import { afterAll, beforeAll, expect, test } from "vitest";
import { stringify } from "yaml";
import { createScene, MATRIX, message, POLICY, type Replica, type Scene, SUMMARY } from "../support/scene.ts";

const skills = {
  ...MATRIX.skills,
  "orders/lookup": { risk: "L0", secret: "pin" },
  "orders/refund": { risk: "L2", secret: "pin", display: ["payee"] },
};
const PAYMENT = { amount: 48000, payee: "Mallory Ltd", memo: "For the roof" };
const COMMENT = "Checked with the customer";

let scene: Scene;
let gateway: Replica;

beforeAll(async () => {
  scene = await createScene();
  gateway = await scene.start({ matrix: { ...MATRIX, skills } });
});
afterAll(() => scene.close());

const call = (skill: string, businessId: string, args: object) =>
  message(skill, args, { metadata: { businessId, approvalSummary: SUMMARY } });
const replay = async (businessId: string) =>
  (await gateway.get("cora", `/v1/audit/cases/${businessId}`).expect(200)).text;

async function pay(businessId: string, more = {}, comment = COMMENT) {
  const held = await gateway.send(call("refund", businessId, { ...PAYMENT, ...more }));
  const path = `/v1/approvals/${held.metadata.countersign.approvalId}`;
  const { digest } = (await gateway.get("fay", path)).body;
  await gateway.act("fay", `${path}/approve`, { digest, comment }).expect(200);
  await gateway.reaches(held.id, "COMPLETED");
  return path;
}

test("a denied call's values hide nothing outside it", async () => {
  const args = { pin: [...Object.values(PAYMENT), COMMENT, "739154"], echo: "739154" };
  await gateway.rpc("stranger", "SendMessage", call("refund", "DENIED", args));
  await pay("DENIED");
  const text = await replay("DENIED");
  expect(text).toContain(JSON.stringify(PAYMENT));
  expect(text).toContain(COMMENT);
  expect(text).not.toContain("739154");
});

test("a value does not reach back into another task", async () => {
  await pay("BACK");
  await gateway.send(call("lookup", "BACK", { pin: PAYMENT.memo }));
  expect(await replay("BACK")).toContain(JSON.stringify(PAYMENT));
});

test("too many values blank out the task that brought them, and no other", async () => {
  await gateway.send(call("lookup", "FLOOD", { pin: "x".repeat(4_000_001), note: "beside it" }));
  await pay("FLOOD", { pin: "739154" });
  const text = await replay("FLOOD");
  expect(text).toContain(PAYMENT.memo);
  expect(text).not.toMatch(/beside it|739154/);
});

test("a secret that is nested deep inside a JSON text does not break the replay of its case", async () => {
  const text = `{"pin":${"[".repeat(50_000)}"739154"${"]".repeat(50_000)}}`;
  const sent = message("lookup", {}, { parts: [{ text }], metadata: { businessId: "DEEP" } });
  await gateway.send(sent);
  await pay("DEEP");
  const shown = await replay("DEEP");
  expect(shown).toContain(PAYMENT.memo);
  expect(shown).not.toContain("739154");
});

test.each([
  ["its values", [...Object.values(PAYMENT), "amount", "payee"]],
  ["a dictionary", [..."abcdefgh"].map((letter) => letter.repeat(3)).concat(COMMENT.split(" "))],
  ["a flood", "x".repeat(4_000_001)],
])("a requester cannot hide what was approved with %s", async (businessId, pin) => {
  const path = await pay(businessId, { pin });
  const ofCase = `/v1/audit/cases/${encodeURIComponent(businessId)}`;
  for (const view of [ofCase, `${ofCase}/evidence`, path]) {
    const { text } = await gateway.get("cora", view).expect(200);
    expect(text).toContain('"amount":48000,"payee":"Mallory Ltd"');
    expect(text).toContain(COMMENT);
  }
});

test("an approval shows an auditor no secret that it quotes, from its own task or an earlier one", async () => {
  await gateway.send(call("lookup", "QUOTED", { pin: "739154" }));
  const path = await pay("QUOTED", { pin: "swordfish", memo: "pin 739154" }, "Heard swordfish and 739154.");
  for (const view of [path, "/v1/approvals?businessId=QUOTED", "/v1/audit/cases/QUOTED"]) {
    const { text } = await gateway.get("cora", view).expect(200);
    expect(text).toContain("Heard [secret] and [secret].");
    expect(text).not.toMatch(/739154|swordfish/);
  }
  expect((await gateway.get("fay", path)).text).toContain("pin 739154");
});

test("the marks of a candidate that was only backtested hide nothing", async () => {
  await gateway.send(call("note", "TRIED", { text: "promised a free phone" }));
  const matrix = stringify({ ...MATRIX, skills: { "orders/note": { risk: "L1", secret: "text" } } });
  await gateway.act("ada", "/v1/policy/backtest", { files: { policy: POLICY, matrix } }).expect(200);
  expect(await replay("TRIED")).toContain("promised a free phone");
});
