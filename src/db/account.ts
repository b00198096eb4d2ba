import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, statSync } from "node:fs";
import { text } from "node:stream/consumers";

const NOBODY = 65_534;

/** Whom Postgres's programs run as. It is empty, meaning ourselves, unless we are root, whom they refuse. */
interface Account {
  uid?: number;
  gid?: number;
}

export function isRoot(): boolean {
  return process.getuid?.() === 0;
}

/** For root, the folder's owner. A folder that root itself owns, being new or a copy, is given to `nobody`. */
function accountFor(folder: string): Account {
  if (!isRoot()) return {};
  const { uid, gid } = statSync(folder);
  if (uid !== 0) return { uid, gid };
  execFileSync("chown", ["-R", `${NOBODY}:${NOBODY}`, folder]);
  return { uid: NOBODY, gid: NOBODY };
}

/**
 * The path by which a program that `runIn` starts finds its folder. Root's programs get it as an open
 * descriptor, so they need no way through the folders above it, which may be root's home or hold our keys.
 */
export function pathSeenByProgram(folder: string): string {
  return isRoot() && process.platform === "linux" ? "/proc/self/fd/3" : folder;
}

/** Runs a program as the folder's account, and gives what it printed. */
export async function runIn(folder: string, program: string, args: string[]): Promise<string> {
  const descriptor = openSync(folder, "r");
  const child = spawn(program, args, {
    ...accountFor(folder),
    cwd: "/",
    // Our environment holds secrets, and PG* variables that are meant for other servers.
    env: { LC_ALL: "C" },
    // Out of the terminal's reach: after Ctrl-C the gateway still needs Postgres in order to drain.
    detached: true,
    stdio: ["ignore", "pipe", "pipe", descriptor],
  });
  closeSync(descriptor);
  const [[code], output, errors] = await Promise.all([
    once(child, "close"),
    child.stdout && text(child.stdout),
    child.stderr && text(child.stderr),
  ]);
  if (code !== 0) throw new Error(errors?.trim() || `${program} ended with status ${code}`);
  return output ?? "";
}
