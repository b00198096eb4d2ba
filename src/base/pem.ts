import { X509Certificate } from "node:crypto";
import { createSecureContext } from "node:tls";

/** Throws unless a TLS client can use these texts. A secure context takes any `ca`, and half a key pair. */
export function checkPem({ ca, cert, key }: { ca?: string; cert?: string; key?: string }): void {
  if (!cert !== !key) throw new Error("give both cert and key, or neither");
  try {
    if (ca !== undefined) new X509Certificate(ca);
    createSecureContext({ ca, cert, key });
  } catch (error) {
    throw new Error(
      `expected PEM certificates and an unencrypted PEM key that match (${(error as Error).message})`,
    );
  }
}
