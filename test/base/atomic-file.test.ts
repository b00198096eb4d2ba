import { mkdtemp, open, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { replaceFile } from "../../src/base/atomic-file.ts";

vi.mock("node:fs/promises", { spy: true });

let root: string;
beforeEach(async () => {
  root = await mkdtemp(join(tmpdir(), "countersign-test-"));
  vi.mocked(open).mockReset();
});
afterEach(() => rm(root, { recursive: true }));

const flushed = () => vi.mocked(open).mock.calls.map(([path]) => path);

function failFlush(code: string) {
  const sync = () => Promise.reject(Object.assign(new Error(code), { code }));
  vi.mocked(open).mockResolvedValueOnce({ sync, close: async () => {} } as never);
}

test("a file's folder is flushed, and so is each that gained a folder for it", async () => {
  await replaceFile(join(root, "a", "b", "first"), "1");
  expect(flushed()).toEqual([join(root, "a", "b"), join(root, "a"), root]);

  vi.mocked(open).mockClear();
  await replaceFile(join(root, "a", "b", "second"), "2");
  expect(flushed()).toEqual([join(root, "a", "b")]);
});

test("a file system that cannot flush a folder still takes the file, but a failing disk is reported", async () => {
  const path = join(root, "file");
  failFlush("EINVAL");
  await replaceFile(path, "text");
  expect(await readFile(path, "utf8")).toBe("text");

  failFlush("EIO");
  await expect(replaceFile(path, "text")).rejects.toMatchObject({ code: "EIO" });
});
