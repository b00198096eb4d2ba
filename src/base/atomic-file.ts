import { randomUUID } from "node:crypto";
import { link, mkdir, open, rename, rm, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";

/** Ends the name of a file that is being written, or that a killed process left half written. */
export const DRAFT = ".draft";

/** How some network and FUSE file systems say that they do not flush folders. */
const CANNOT_FLUSH = ["EINVAL", "EBADF", "ENOTSUP"];

export type FileText = string | AsyncIterable<string>;

export function replaceFile(path: string, text: FileText, mode = 0o666): Promise<void> {
  return publish(path, text, mode, (draft) => rename(draft, path));
}

/** A file that is already there is left as it is, whoever wrote it. */
export function createFile(path: string, text: FileText, mode: number): Promise<void> {
  return publish(path, text, mode, (draft) =>
    link(draft, path).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "EEXIST") throw error;
    }),
  );
}

/** The file gets its name only once it is whole and on disk, so no crash leaves half of it. */
async function publish(
  path: string,
  text: FileText,
  mode: number,
  name: (draft: string) => Promise<void>,
): Promise<void> {
  const draft = `${path}.${randomUUID()}${DRAFT}`;
  const folder = resolve(dirname(path));
  const firstMade = await mkdir(folder, { recursive: true });
  try {
    await writeFile(draft, text, { mode, flag: "wx", flush: true });
    await name(draft);
  } finally {
    await rm(draft, { force: true });
  }
  await flushFolders(folder, firstMade ? dirname(firstMade) : folder);
}

/** Until then a power cut could take a name back, after Postgres had recorded the file as written. */
async function flushFolders(deepest: string, highest: string): Promise<void> {
  // Windows cannot flush a folder.
  if (process.platform === "win32") return;
  const folder = await open(deepest);
  try {
    await folder.sync();
  } catch (error) {
    if (!CANNOT_FLUSH.includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
  } finally {
    await folder.close();
  }
  if (deepest !== highest) await flushFolders(dirname(deepest), highest);
}
