import { existsSync } from "node:fs";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { listen } from "../notify/fixtures.ts";
import { cli } from "./run.ts";

test("a download that breaks off leaves no file, and one that has nowhere to go is not asked for", async () => {
  const dir = await mkdtemp(join(tmpdir(), "countersign-download-"));
  onTestFinished(() => rm(dir, { recursive: true }));
  const file = join(dir, "case.csv");
  const gateway = await listen((response) => response.write("seq,time\n", () => response.destroy()));
  const exported = () => cli("audit", "export", "A-1", "-o", file, "--url", gateway.url, "--token", "any");

  expect(await exported()).toMatchObject({ code: 1, err: expect.stringContaining("was not written") });
  expect(existsSync(file)).toBe(false);

  await writeFile(file, "kept");
  expect(await exported()).toMatchObject({ code: 1, err: expect.stringContaining("never overwritten") });
  expect(await readFile(file, "utf8")).toBe("kept");
  expect(gateway.seen).toHaveLength(1);
});
