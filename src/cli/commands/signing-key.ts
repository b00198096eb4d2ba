import type { Command } from "commander";
import { type HostOptions, hostCommand, withStorage } from "../host.ts";
import { printData } from "../terminal.ts";

/** Replicas look for a new key once a second. */
const LEAST_NOTICE_MS = 5_000;

const STILL_EXPOSED = [
  "With the database or a backup, the old file still decrypts callers' webhooks and the settings of agents added through the API.",
  "To end that, delete the key file, run this again, and give those agents new secrets with `countersign agents update`.",
];

export function addSigningKey(program: Command): void {
  const signingKey = program
    .command("signing-key")
    .description("rotate or replace the key that signs credentials");
  hostCommand(signingKey, "replace", "retire a lost or exposed signing key; stop every replica first")
    .option("--json", "print JSON")
    .action(replace);
  hostCommand(signingKey, "rotate", "publish a new signing key, and have running replicas switch to it")
    .option("--after <duration>", "when it starts to sign; longer than any agent caches the keys", "15m")
    .option("--json", "print JSON")
    .action(rotate);
}

async function replace(options: HostOptions): Promise<void> {
  const { replaceSigningKey } = await import("../../keys/signing-keys.ts");
  await withStorage(options, async ({ database, log }, { dataDir }) => {
    const replaced = await replaceSigningKey({ dataDir, database });
    const { kid, retiredKid, path, keepsStorageSecret } = replaced;
    await log.commit({
      events: [{ type: "signing_key.replaced", actor: "operator", detail: { kid, retiredKid } }],
    });
    printData(options, replaced, () => [
      ...(retiredKid ? [`Retired the key ${retiredKid}.`] : []),
      `The signing key is now ${kid}.`,
      `Give ${path} to every replica, then start them.`,
      "Then give auditors the first line of `countersign audit key`: the old file can still sign checkpoints under the old key.",
      ...(keepsStorageSecret ? STILL_EXPOSED : []),
    ]);
  });
}

async function rotate(options: HostOptions & { after: string }): Promise<void> {
  const { durationMs } = await import("../../base/duration.ts");
  const afterMs = durationMs.safeParse(options.after).data ?? 0;
  if (afterMs < LEAST_NOTICE_MS) throw new Error("--after: expected a duration of 5s or more, such as 15m.");
  const { loadSigningKeys } = await import("../../keys/signing-keys.ts");
  const { rotateSigningKey } = await import("../../credentials/rotation.ts");
  await withStorage(options, async ({ database, log }, { dataDir }) => {
    const keys = await loadSigningKeys({ dataDir, database });
    printData(options, await rotateSigningKey(keys, log, afterMs), ({ kid, previousKid }) => [
      `Published the key ${kid}.`,
      `In ${options.after} it takes over from ${previousKid}. No replica needs a restart or a new file.`,
    ]);
  });
}
