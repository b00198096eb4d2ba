import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { createFile, DRAFT, type FileText } from "../../base/atomic-file.ts";

const ABANDONED_MS = 60 * 60_000;

/** The file is read-only, and one that is already there is left as it is. */
export function writeOnce(path: string, text: FileText): Promise<void> {
  return createFile(path, text, 0o444);
}

/** Sorted. A folder that is not there yet has none. */
export async function namesIn(folder: string): Promise<string[]> {
  return ((await readdir(folder).catch(unless("ENOENT"))) ?? []).sort();
}

/** Removes what a killed replica left half written. */
export async function removeAbandonedDrafts(folder: string): Promise<void> {
  for (const name of (await namesIn(folder)).filter((each) => each.endsWith(DRAFT))) {
    const draft = await stat(join(folder, name)).catch(unless("ENOENT"));
    if (draft && Date.now() - draft.mtimeMs > ABANDONED_MS) await rm(join(folder, name), { force: true });
  }
}

export function unless(...codes: string[]): (error: NodeJS.ErrnoException) => undefined {
  return (error) => {
    if (!codes.includes(error.code ?? "")) throw error;
  };
}
