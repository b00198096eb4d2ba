import { pipeline } from "node:stream/promises";
import type { Response } from "express";
import type { Logger } from "../base/logger.ts";

/** A caller chooses the business ID, so only its letters and digits go into a file's name. */
export function fileNameOf(prefix: string, businessId: string, extension: string): string {
  return `${prefix}-${businessId.replace(/[^\p{L}\p{N}_-]/gu, "_")}.${extension}`;
}

/** A failure breaks the connection, so half a file is never taken for a whole one. */
export function sendFile(chunks: AsyncIterable<string>, response: Response, logger: Logger): Promise<void> {
  return pipeline(chunks, response).catch((err: unknown) =>
    logger.warn({ err }, "a download was not sent to its end"),
  );
}
