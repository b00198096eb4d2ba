import type { KeyObject } from "node:crypto";
import { errors, type JWTHeaderParameters, jwtVerify } from "jose";
import { Refusal } from "../base/refusal.ts";
import type { SigningKeys } from "../keys/signing-keys.ts";
import type { Claims } from "./claims.ts";

interface VerifierOptions {
  keys: Pick<SigningKeys, "publicKey">;
  /** The gateway's public URL. */
  issuer: string;
}

interface Leniency {
  ignoreExpiry?: boolean;
}

/** Tells the gateway's own credentials from all other text. Whether one is still good is its task's affair. */
export class Verifier {
  readonly #options: VerifierOptions;

  constructor(options: VerifierOptions) {
    this.#options = options;
  }

  /** A credential that the gateway sent to an agent. */
  async verify(token: string, leniency: Leniency = {}): Promise<Claims> {
    const claims = await this.verifyEitherKind(token, leniency);
    if (claims.exchanged_from === undefined) return claims;
    throw new Refusal("invalid_token", "This credential is for a downstream system, not for an agent.");
  }

  /** That, or one that an agent got in exchange for it. */
  async verifyEitherKind(token: string, { ignoreExpiry }: Leniency = {}): Promise<Claims> {
    try {
      const { payload } = await jwtVerify<Claims>(token, (header) => this.#keyFor(header), {
        algorithms: ["ES256"],
        typ: "at+jwt",
        issuer: this.#options.issuer,
        requiredClaims: ["exp", "jti", "txn"],
        currentDate: ignoreExpiry ? new Date(0) : undefined,
      });
      return payload;
    } catch (cause) {
      const fault = cause instanceof errors.JWTExpired ? "has expired" : "was not issued by this gateway";
      throw new Refusal("invalid_token", `This credential ${fault}.`, { cause });
    }
  }

  #keyFor({ kid }: JWTHeaderParameters): KeyObject {
    const key = this.#options.keys.publicKey(kid ?? "");
    if (!key) throw new errors.JWKSNoMatchingKey();
    return key;
  }
}
