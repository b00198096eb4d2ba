import { hash, randomUUID } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Sealer } from "../../src/audit/seal/sealer.ts";
import { createLogger } from "../../src/base/logger.ts";
import { loadSigningKeys } from "../../src/keys/signing-keys.ts";
import { cli } from "../cli/run.ts";
import { createTestDatabase } from "../support/database.ts";
import { runSql } from "../support/sql.ts";

const TABLES = ["events", "contents", "head", "seal", "tiles", "keys", "days"].map((name) => `audit_${name}`);

/** What a superuser can do: take the guards off, change anything, and put them back. */
export function tamper(url: string, sql: string) {
  const guards = (verb: string) =>
    TABLES.map((table) => `alter table ${table} ${verb} trigger user;`).join("");
  return runSql(url, `${guards("disable")} ${sql}; ${guards("enable")}`);
}

export async function verify(...args: string[]) {
  const { code, out, err } = await cli("audit", "verify", "--json", ...args);
  return { code, err, ...(out && JSON.parse(out)) };
}

/** Section 2.1.1 of RFC 9162, word for word. */
export function referenceRoot(entries: string[]): Buffer {
  const sha256 = (...parts: Buffer[]) => hash("sha256", Buffer.concat(parts), "buffer");
  if (entries.length === 0) return sha256();
  if (entries.length === 1) return sha256(Buffer.of(0), Buffer.from(entries[0]!));
  const k = 2 ** Math.ceil(Math.log2(entries.length) - 1);
  return sha256(Buffer.of(1), referenceRoot(entries.slice(0, k)), referenceRoot(entries.slice(k)));
}

/** A log and its sealers, with no gateway around them. */
export async function createLog() {
  const { url, database, log, close } = await createTestDatabase();
  const dir = await mkdtemp(join(tmpdir(), "countersign-seal-"));
  const config = join(dir, "countersign.yaml");
  await writeFile(config, `database: ${url}\ndataDir: .\n`);
  const logged: string[] = [];
  const logger = createLogger("info", { write: (line) => logged.push(line) });
  const sealers: Sealer[] = [];
  onTestFinished(async () => {
    for (const sealer of sealers) await sealer.stop();
    await close();
    await rm(dir, { recursive: true });
  });

  async function start(settings = {}) {
    const keys = await loadSigningKeys({ dataDir: dir, database });
    const publicUrl = "https://gateway.example.com";
    sealers.push(await Sealer.start({ database, keys, dataDir: dir, publicUrl, settings, logger }));
    return sealers.at(-1)!;
  }

  async function save(text: string) {
    const file = join(dir, randomUUID());
    await writeFile(file, text);
    return file;
  }

  return {
    database,
    log,
    dir,
    config,
    start,
    save,
    logText: () => logged.join(""),
    tamper: (sql: string) => tamper(url, sql),
    sql: (sql: string) => runSql(url, sql),
    verify: (...args: string[]) => verify("--config", config, ...args),
    saveKey: async () => save((await cli("audit", "key", "--config", config)).out),
    entries: async () =>
      (await runSql(url, "select body from audit_events order by seq")).map(({ body }) => body),
    write: (count: number) =>
      log.commit({
        events: Array.from({ length: count }, (_, n) => ({
          type: "call.allowed",
          actor: "corp:bot",
          businessId: `订单-${n % 7}`,
          taskId: randomUUID(),
          content: { text: "Refund 40" },
        })),
      }),
    /** Seals all that there is, and stops. */
    async seal(settings = {}) {
      const sealer = await start(settings);
      const checkpoint = await sealer.sealAll();
      await sealer.stop();
      return checkpoint;
    },
  };
}
