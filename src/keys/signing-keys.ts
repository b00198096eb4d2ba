import { createPublicKey, type KeyObject, randomUUID } from "node:crypto";
import { SetupError } from "../base/setup-error.ts";
import type { Database } from "../db/database.ts";
import { deriveKey, deriveSigningKey } from "./derived-key.ts";
import { checkIsPrivate, createKeyFile, type KeyFile, keyFilePath, readKeyFile } from "./key-file.ts";
import { activateIfFirst, fileKid, keySchedule, type PublicJwk, publicHalf } from "./public-keys.ts";

interface KeyPlaces {
  dataDir: string;
  database: Database;
}

interface KeyPair {
  privateKey: KeyObject;
  publicKey: KeyObject;
  jwk: PublicJwk;
}

/**
 * The key file's key, and those rotated from it. Postgres says only which of them signs when: a key that
 * the file does not lead to is neither published nor trusted, so writing to Postgres lets nobody mint.
 */
export class SigningKeys {
  /** Resolves once a refresh finds that another key file has taken this one's place. */
  readonly replaced: Promise<SetupError>;
  readonly #database: Database;
  readonly #file: KeyFile;
  #onReplaced: (cause: SetupError) => void = () => {};
  #current: KeyPair;
  #trusted = new Map<string, KeyPair>();
  #published: PublicJwk[] = [];

  constructor(database: Database, file: KeyFile, first: KeyPair) {
    this.#database = database;
    this.#file = file;
    this.#current = first;
    this.replaced = new Promise((resolve) => {
      this.#onReplaced = resolve;
    });
  }

  /** The RFC 7638 thumbprint of the key that signs now. Read it and `privateKey` afresh for each signature. */
  get kid(): string {
    return this.#current.jwk.kid;
  }

  get privateKey(): KeyObject {
    return this.#current.privateKey;
  }

  /** Any key that this key file signs with, or once did. */
  publicKey(kid: string): KeyObject | undefined {
    return this.#trusted.get(kid)?.publicKey;
  }

  /** The next key, and those that an unexpired credential may be signed with. */
  jwks(): { keys: PublicJwk[] } {
    return { keys: this.#published };
  }

  /** 32 bytes that are the same on every replica, and stay the same when the signing key is rotated. */
  deriveKey(purpose: string): Buffer {
    return deriveKey(this.#file.secret, purpose);
  }

  /** A key for a rotation, as Postgres will hold it. */
  async newKey(): Promise<{ salt: string; jwk: PublicJwk }> {
    const salt = randomUUID();
    return { salt, jwk: (await pairFrom(this.#file, salt)).jwk };
  }

  /** Follows rotations. If it fails, the keys stay as they were. */
  async refresh(): Promise<void> {
    const ours = [];
    for (const row of await keySchedule(this.#database)) {
      const pair = this.#trusted.get(row.kid) ?? (await pairFrom(this.#file, row.salt));
      if (pair.jwk.kid === row.kid) ours.push({ ...row, pair });
    }
    this.#trusted = new Map(ours.map(({ kid, pair }) => [kid, pair]));
    this.#published = ours.filter((key) => key.isPublished).map((key) => key.pair.jwk);
    this.#current = ours.find((key) => key.hasBegun)?.pair ?? this.#current;
    if (ours.length > 0) return;
    const cause = new SetupError("The signing key was replaced: restart with the new key file.");
    this.#onReplaced(cause);
    throw cause;
  }
}

async function pairFrom(file: KeyFile, salt: string | null): Promise<KeyPair> {
  const privateKey = salt === null ? file.privateKey : deriveSigningKey(file.privateKey, salt);
  return { privateKey, publicKey: createPublicKey(privateKey), jwk: await publicHalf(privateKey) };
}

export async function loadSigningKeys({ dataDir, database }: KeyPlaces): Promise<SigningKeys> {
  const path = keyFilePath(dataDir);
  // Asked first: a process that shares this folder writes the file before it tells the database.
  const known = await fileKid(database);
  const file = (await readKeyFile(path)) ?? (known ? undefined : await createKeyFile(path));
  if (!file) throw wrongKey(path, "is missing", known);
  await checkIsPrivate(path);

  const first = await pairFrom(file, null);
  if (!known) await activateIfFirst(database, first.jwk);
  const active = await fileKid(database);
  if (active !== first.jwk.kid) throw wrongKey(path, `holds the key ${first.jwk.kid}`, active);

  const keys = new SigningKeys(database, file, first);
  await keys.refresh();
  return keys;
}

function wrongKey(path: string, fault: string, active: string | undefined): SetupError {
  return new SetupError(
    `${path}: ${fault}, but this database's signing key is ${active}. Replicas must share one key file: ` +
      "copy or mount it from a replica that has it. If it is lost, run `countersign signing-key replace`.",
  );
}
