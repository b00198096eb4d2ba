import { Fault } from "./fault.ts";
import { type Checkpoint, parseCheckpoint, Verifier } from "./notes.ts";

const LISTED_KEY = /^(\S+)(?: retired at (0|[1-9]\d{0,14}))?$/;

interface ListedKey {
  verifier: Verifier;
  /** The largest tree that it may speak for. */
  lastSize: number;
}

/** A line of `audit key`: a verifier key and, once its file was replaced, `retired at SIZE`. */
export function parseListedKey(line: string): ListedKey | undefined {
  const [, key = "", size] = LISTED_KEY.exec(line) ?? [];
  const verifier = Verifier.parse(key);
  return verifier && { verifier, lastSize: Number(size ?? Infinity) };
}

/** The keys whose word is taken. */
export class Trust {
  readonly #listed: ListedKey[];
  readonly #keys: Verifier[];

  constructor(lines: readonly string[]) {
    this.#listed = lines.flatMap((line) => parseListedKey(line) ?? []);
    this.#keys = this.#listed.map(({ verifier }) => verifier);
  }

  /** `what` names the checkpoint in a fault. */
  openCheckpoint(note: string, what = "The checkpoint"): Checkpoint {
    const checkpoint = parseCheckpoint(note);
    if (!checkpoint) throw new Fault("unreadable", `${what} is not a signed checkpoint.`);
    if (this.#isSigned(what, checkpoint.size, (key) => key.signedCheckpoint(checkpoint))) return checkpoint;

    if (this.#keys.some((key) => checkpoint.signatures.some((line) => key.isNamedIn(line)))) {
      throw new Fault("bad_signature", `${what} was changed after it was signed.`);
    }
    const origins = new Set(this.#keys.map((key) => key.origin));
    throw new Fault(
      "wrong_key",
      origins.has(checkpoint.origin) || origins.size === 0
        ? `${what} is signed by another key than the trusted ones. It is forged, or the key is newer than they are.`
        : `${what} is of the log ${checkpoint.origin}, but the key is for another log: ${[...origins].join(", ")}.`,
    );
  }

  /** With the size of its checkpoint, or a retired key could drop events from a later bundle and sign the rest. */
  checkManifest(manifest: object, signature: string, { size }: Checkpoint): void {
    if (!this.#isSigned("The manifest", size, (key) => key.signedManifest(manifest, signature))) {
      throw new Fault("bad_signature", "The signature does not match the manifest: one of them was changed.");
    }
  }

  /** Throws if only keys that were retired before `size` have signed. */
  #isSigned(what: string, size: number, hasSigned: (key: Verifier) => boolean): boolean {
    const lastSizes = this.#keys.filter(hasSigned).map((key) => this.#lastSizeOf(key));
    if (lastSizes.length === 0) return false;
    const lastSize = Math.max(...lastSizes);
    if (size <= lastSize) return true;
    throw new Fault(
      "wrong_key",
      `${what} is for ${size} events, but the key that signed it was retired at ${lastSize}.`,
    );
  }

  /** A newer list may have been appended to an older one, in which the key was not retired yet. */
  #lastSizeOf({ text }: Verifier): number {
    const lines = this.#listed.filter(({ verifier }) => verifier.text === text);
    return Math.min(...lines.map(({ lastSize }) => lastSize));
  }
}
