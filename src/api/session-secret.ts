import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";

const SECRET = /^([\w-]{43}\.(\d{1,15}))\.([\w-]{43})$/;

/** For a cookie or a link: random bytes, a time at which they lapse, and a MAC of both. */
export function newSecret(key: Buffer, lifetimeMs: number): string {
  const signed = `${randomBytes(32).toString("base64url")}.${Math.ceil(Date.now() + lifetimeMs)}`;
  return `${signed}.${macOf(key, signed)}`;
}

/** Whether it is worth a query. Only its row says that it is live. */
export function mayBeLive(key: Buffer, secret: string): boolean {
  const [, signed, lapsesAtMs, mac] = SECRET.exec(secret) ?? [];
  if (!signed || !mac || Number(lapsesAtMs) <= Date.now()) return false;
  return timingSafeEqual(Buffer.from(mac), Buffer.from(macOf(key, signed)));
}

function macOf(key: Buffer, signed: string): string {
  return createHmac("sha256", key).update(signed).digest("base64url");
}
