import type { Http2Stream } from "node:http2";
import type { ServerDuplexStream } from "@grpc/grpc-js";
import { Refusal } from "../../base/refusal.ts";
import type { HeldBytes } from "../inbound/held-bytes.ts";

export type Stream = ServerDuplexStream<Buffer, Buffer>;

/** As long as Node's HTTP server allows for a request to arrive. */
const REQUEST_TIMEOUT_MS = 300_000;
/** The most that deflate, and so gzip, can shrink anything by. */
const MOST_COMPRESSION = 1_032;

interface Inner {
  stream: Http2Stream;
  incomingEncoding: string;
}

/** grpc-js has no public way to close a call's stream, or to tell how much of a message has come. */
export function innerOf(stream: Stream): Inner {
  return (stream as unknown as { call: Inner }).call;
}

/** A call's one request. It counts against its caller's room as it arrives, and grpc-js refuses it past `maxBytes`. */
export function readMessage(stream: Stream, maxBytes: number, held: HeldBytes): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const { stream: frames, incomingEncoding } = innerOf(stream);
    const timer = setTimeout(fail, REQUEST_TIMEOUT_MS);
    let message: Buffer | undefined;
    let arrivedBytes = 0;

    function stopReading(): void {
      clearTimeout(timer);
      frames.off("data", onFrame);
      stream.off("data", onMessage).off("end", onEnd).off("close", fail);
    }
    function fail(
      refusal: unknown = new Refusal("invalid_request", "A call must carry exactly one request."),
    ): void {
      stopReading();
      reject(refusal);
    }
    function hold(bytes: number): void {
      try {
        held.growTo(Math.min(bytes, maxBytes));
      } catch (refusal) {
        fail(refusal);
      }
    }
    function onFrame(frame: Buffer): void {
      arrivedBytes += frame.length;
      hold(incomingEncoding === "identity" ? arrivedBytes : arrivedBytes * MOST_COMPRESSION);
    }
    function onMessage(whole: Buffer): void {
      if (message) fail();
      message = whole;
    }
    function onEnd(): void {
      if (message) finish(message);
      else fail();
    }
    function finish(whole: Buffer): void {
      // Unpacked, it may need less room than was held for it.
      held.release();
      hold(whole.length);
      stopReading();
      resolve(whole);
    }

    if (stream.destroyed) return fail();
    frames.prependListener("data", onFrame);
    stream.on("data", onMessage).on("end", onEnd).on("close", fail);
  });
}
