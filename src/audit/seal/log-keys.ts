import { SetupError } from "../../base/setup-error.ts";
import type { Queries } from "../../db/transaction.ts";
import type { SigningKeys } from "../../keys/signing-keys.ts";
import { Signer } from "./notes.ts";

type Keys = Pick<SigningKeys, "deriveKey">;

export function logSigner(keys: Keys, origin: string): Signer {
  return new Signer(origin, keys.deriveKey(`checkpoints of ${origin}`));
}

/** Tells whether the key is new to the log. */
export async function addKey(database: Queries, { verifier }: Signer): Promise<boolean> {
  const sql = "insert into audit_keys (key) values ($1) on conflict do nothing returning key";
  return (await database.query(sql, [verifier.text])).length > 0;
}

/** Retires the log's keys at the size that is sealed now, and gives that size. A log that has not begun has none. */
export async function replaceLogKey(transaction: Queries, keys: Keys): Promise<number | undefined> {
  // A sealer that was left running waits here, and then finds its key retired.
  await transaction.query("lock table audit_seal in exclusive mode");
  const [seal] = await transaction.query<{ origin: string; size: number }>(
    "select origin, size::float8 from audit_seal",
  );
  if (!seal) return undefined;
  await transaction.query("update audit_keys set retired_at_size = $1 where retired_at_size is null", [
    seal.size,
  ]);
  if (await addKey(transaction, logSigner(keys, seal.origin))) return seal.size;
  throw new SetupError(
    'The new key file has the "secret" of an earlier one, so it would end none of that file\'s power. Give it a new one.',
  );
}
