import { open, rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { Client, type RemoteOptions } from "./client.ts";
import { print } from "./terminal.ts";

export interface DownloadOptions extends RemoteOptions {
  output?: string;
}

/** Writes what a route sends to a new file or, without `output`, to standard output. */
export async function download(
  options: DownloadOptions,
  route: string,
  query?: Record<string, string | undefined>,
): Promise<void> {
  const { output } = options;
  // Callers' text is in the file as they wrote it, which is not safe to show on a terminal.
  if (!output && process.stdout.isTTY) throw new Error("Name a file with --output, or redirect the output.");
  const client = new Client(options);
  if (!output) return pipeline(await client.download(route, query), process.stdout, { end: false });

  // Made before the download starts, so that a failure can only ever remove a file of this command's own.
  const file = await open(output, "wx", 0o600).catch(({ code, message }: NodeJS.ErrnoException) => {
    const fault = code === "EEXIST" ? "is there already, and is never overwritten." : message;
    throw new Error(`${output}: ${fault}`);
  });
  try {
    await pipeline(await client.download(route, query), file.createWriteStream());
  } catch (error) {
    await file.close();
    await rm(output, { force: true });
    throw new Error(`${output}: was not written: ${(error as Error).message}`);
  }
  if (!options.json) print([`Wrote ${output}.`]);
}
