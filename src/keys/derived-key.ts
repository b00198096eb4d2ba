import { createECDH, createPrivateKey, hkdfSync, type KeyObject } from "node:crypto";

const P256_ORDER = 0xffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551n;

/** The purposes whose keys encrypt data in Postgres. */
export const AGENT_SETTINGS = "agent settings";
export const WEBHOOKS = "webhooks";

export function deriveKey(secret: Buffer, purpose: string): Buffer {
  return Buffer.from(hkdfSync("sha256", secret, "countersign", purpose, 32));
}

/** Every replica with the key file gets the same key from a salt. The salt alone tells nothing of it. */
export function deriveSigningKey(fileKey: KeyObject, salt: string): KeyObject {
  const root = Buffer.from(fileKey.export({ format: "jwk" }).d as string, "base64url");
  // With 128 bits to spare, the remainder has no bias worth the name.
  const seed = Buffer.from(hkdfSync("sha256", root, salt, "countersign signing key", 48));
  const scalar = (BigInt(`0x${seed.toString("hex")}`) % (P256_ORDER - 1n)) + 1n;
  const d = Buffer.from(scalar.toString(16).padStart(64, "0"), "hex");

  const curve = createECDH("prime256v1");
  curve.setPrivateKey(d);
  const point = curve.getPublicKey();
  const [x, y] = [point.toString("base64url", 1, 33), point.toString("base64url", 33)];
  return createPrivateKey({
    format: "jwk",
    key: { kty: "EC", crv: "P-256", x, y, d: d.toString("base64url") },
  });
}
