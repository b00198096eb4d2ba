import { STATUS_CODES } from "node:http";
import type { ErrorRequestHandler } from "express";
import { failureLog } from "../base/failure-log.ts";
import type { Logger } from "../base/logger.ts";
import { asRefusal, Refusal } from "../base/refusal.ts";

/** Every REST error is an RFC 9457 problem document with a stable `code`. */
export function sendProblems(logger: Logger): ErrorRequestHandler {
  const logFailure = failureLog(logger, "error", "a request failed");
  return (error: unknown, request, response, _next) => {
    const refusal = fromExpress(error) ?? asRefusal(error);
    const { status, code, message, facts, retryAfterSeconds } = refusal;
    if (status >= 500) logFailure(refusal, request.route && `${request.method} ${request.route.path}`);
    if (status === 401) response.set("WWW-Authenticate", "Bearer");
    if (retryAfterSeconds) response.set("Retry-After", String(retryAfterSeconds));
    response
      .status(status)
      // A handler may already have marked its answer as one to keep.
      .set("Cache-Control", "no-store")
      .type("application/problem+json")
      .json({ ...facts, type: "about:blank", title: STATUS_CODES[status], status, code, detail: message });
  };
}

/** Express, its body parser and its file server mark a fault of the client's with a 4xx `status`. */
function fromExpress(error: unknown): Refusal | undefined {
  if (error instanceof Refusal || !(error instanceof Error && "status" in error)) return undefined;
  if ("limit" in error)
    return new Refusal("request_too_large", `The body is over the limit of ${error.limit} bytes.`);
  if (error.status === 415) return new Refusal("unsupported_encoding", "Send the body without compression.");
  return Number(error.status) < 500 ? new Refusal("invalid_request", error.message) : undefined;
}
