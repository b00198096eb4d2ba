import { SetupError } from "../base/setup-error.ts";
import type { Queries } from "../db/transaction.ts";
import { checkIsPrivate, type KeyFile, newKeys, overwriteKeyFile, readKeyFile } from "./key-file.ts";
import { fileKid, publicHalf, wasEverActive } from "./public-keys.ts";

/**
 * The file that is to replace the active one. It is on disk, with the secret that it replaces, before Postgres
 * hears of it. So a replacement that is cut short leaves a file that is new to the database, which the next adopts.
 */
export async function nextKeyFile(transaction: Queries, path: string): Promise<KeyFile> {
  // Of two replacements at once, the second would write over the file that the first is encrypting for.
  await transaction.query("lock table signing_keys in exclusive mode");
  const found = await readKeyFile(path);
  if (found) {
    const { kid } = await publicHalf(found.privateKey);
    if (!(await wasEverActive(transaction, kid))) return checkIsPrivate(path).then(() => found);
    if (kid !== (await fileKid(transaction))) {
      throw new SetupError(
        `${path}: holds the key ${kid}, which has been replaced already, so it cannot decrypt what is stored. ` +
          "Put the current key file there. If that is lost, delete this one.",
      );
    }
  }
  const file = newKeys(found?.secret);
  await overwriteKeyFile(path, file);
  return file;
}
