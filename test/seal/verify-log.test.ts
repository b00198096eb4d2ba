import { rm } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { rootOf } from "../../src/audit/seal/merkle.ts";
import { cli } from "../cli/run.ts";
import { createLog } from "./fixtures.ts";

const SIZE = 1_100;
const RENUMBER = `update audit_events set body = regexp_replace(body, '"seq":\\d+', '"seq":' || seq)`;
const shift = (from: number, by: number) =>
  `update audit_events set seq = -(seq + ${by}) where seq >= ${from}; update audit_events set seq = -seq where seq < 0`;
const forged = (seq: number) =>
  `insert into audit_events (seq, body) values (${seq}, '{"event":{"actor":"x"},"seq":${seq},"time":"2027"}')`;
const SWAP =
  "update audit_events e set body = o.body from audit_events o where e.seq + o.seq = 1087 and e.seq in (7, 1080)";

async function sealedLog() {
  const it = await createLog();
  await it.write(SIZE);
  return { ...it, checkpoint: await it.seal() };
}

test("an untouched log verifies, and its unsealed tail is counted", async () => {
  const it = await sealedLog();
  await it.write(3);
  expect(await it.verify()).toMatchObject({ code: 0, ok: true, events: SIZE, unsealed: 3, erased: 0 });
  const { out, err } = await cli("audit", "verify", "--config", it.config);
  expect(out).toContain("Verified 1,100 events of the live log.");
  expect(err).toContain("give --key and --since");
  expect(await it.verify()).toMatchObject({ ok: true, pinned: false });
  const key = await it.saveKey();
  expect(await it.verify("--key", key)).toMatchObject({ ok: true, pinned: true });
});

test.each([
  ["edited", 7, "update audit_events set body = replace(body, 'corp:bot', 'corp:eve') where seq in (7, 900)"],
  ["edited", 1025, "update audit_events set body = 'not JSON' where seq = 1025"],
  ["removed", 7, "delete from audit_events where seq = 7"],
  ["removed", 1024, "delete from audit_events where seq = 1024"],
  ["removed", 7, `delete from audit_events where seq = 7; ${shift(8, -1)}; ${RENUMBER}`],
  ["inserted", 7, `${shift(7, 1)}; ${forged(7)}; ${RENUMBER}; update audit_head set seq = seq + 1`],
  ["inserted", 1, forged(0)],
  ["inserted", SIZE + 1, forged(SIZE + 1)],
  ["reordered", 7, SWAP],
  ["reordered", 7, `${SWAP}; ${RENUMBER}`],
  ["cut", 1001, "delete from audit_events where seq > 1000; update audit_head set seq = 1000"],
  ["cut", 1001, "delete from audit_events where seq > 1000; delete from audit_tiles where index = 4"],
  ["misfiled", 7, "update audit_events set business_id = 'elsewhere' where seq = 7"],
  ["misfiled", 7, "update audit_events set task_id = null where seq = 7"],
  [
    "content_altered",
    7,
    "update audit_contents set body = replace(body, 'Refund 40', 'Refund 4') where seq = 7",
  ],
  ["content_missing", 1090, "delete from audit_contents where seq >= 1090"],
  [
    "rewritten",
    undefined,
    `update audit_events set body = replace(body, 'corp:bot', 'corp:eve') where seq = 1;
     update audit_tiles set hashes = sha256('\\x00'::bytea || convert_to(body, 'UTF8')) || substr(hashes, 33)
       from audit_events where seq = 1 and level = 0 and index = 0`,
  ],
  [
    "rewritten",
    undefined,
    "update audit_tiles set hashes = sha256('x') || substr(hashes, 33) where level = 1",
  ],
])("%s, at event %s: %s", async (kind, seq, sql) => {
  const it = await sealedLog();
  await it.tamper(sql);
  const { code, fault } = await it.verify();
  expect([code, fault?.kind, fault?.seq]).toEqual([1, kind, seq]);
});

test("erased content is counted, and only what the erasure names is excused", async () => {
  const it = await sealedLog();
  await it.tamper("delete from audit_contents where seq in (7, 14)");
  const erase = (seqs: number[]) =>
    it.log.commit({ events: [{ type: "content.erased", actor: "operator", detail: { seqs } }] });
  await erase([7]);
  expect(await it.verify()).toMatchObject({ code: 1, fault: { kind: "content_missing", seq: 14 } });
  await erase([14]);
  expect(await it.verify()).toMatchObject({ code: 0, erased: 2 });
});

test.each([
  ["rewritten", "update audit_events set body = replace(body, 'corp:bot', 'corp:eve') where seq = 7"],
  ["cut", "delete from audit_events where seq > 50; update audit_head set seq = 50"],
])(
  "only a checkpoint kept elsewhere exposes a log that is %s and signed again with the real key",
  async (kind, sql) => {
    const it = await sealedLog();
    const sealer = await it.start();
    await sealer.stop();
    const empty = sealer.signer.signCheckpoint({ size: 0, root: rootOf([]) });
    await it.tamper(
      `${sql}; delete from audit_tiles; update audit_seal set size = 0, checkpoint = '${empty.note}'`,
    );
    await it.seal({ checkpoints: join(it.dir, "elsewhere") });

    expect(await it.verify()).toMatchObject({ code: 1, fault: { kind } });
    await rm(join(it.dir, "checkpoints"), { recursive: true });
    expect(await it.verify()).toMatchObject({ code: 0 });
    const asSaved = `\ufeff${it.checkpoint.note.replaceAll("\n", "\r\n")}\r\n`;
    expect(await it.verify("--since", await it.save(asSaved))).toMatchObject({ code: 1, fault: { kind } });
  },
);

test("events that stay unsealed fail, but for the last moment of a gateway that was killed", async () => {
  const it = await createLog();
  await it.write(2);
  await it.seal();
  await it.write(2);
  await it.tamper(
    `update audit_events set body = regexp_replace(body, '"time":"\\d{4}', '"time":"2020') where seq > 2`,
  );
  expect(await it.verify()).toMatchObject({ code: 0, unsealed: 2 });
  await it.write(1);
  expect(await it.verify()).toMatchObject({ code: 1, fault: { kind: "unsealed", seq: 3 } });
});

test("a log that was begun afresh is not taken for the old one", async () => {
  const it = await sealedLog();
  await it.tamper("delete from audit_seal; delete from audit_tiles; delete from audit_keys");
  await it.seal();
  expect((await it.verify()).fault.message).toContain("the key is for another log");
});
