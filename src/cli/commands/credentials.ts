import { text } from "node:stream/consumers";
import type { Command } from "commander";
import type { Actor, Claims } from "../../credentials/claims.ts";
import { Client, type RemoteOptions, remoteCommand } from "../client.ts";
import { type Line, printData } from "../terminal.ts";
import { fields, utc } from "../views/layout.ts";

type Introspection = { active: false } | ({ active: true } & Claims);

export function addCredentials(program: Command): void {
  const credentials = program.command("credentials").description("look into the credentials that agents get");
  remoteCommand(
    credentials,
    "inspect [credential]",
    "show whether a credential is active, and what it allows; without one, read it from standard input",
  ).action(inspect);
}

async function inspect(given: string | undefined, options: RemoteOptions): Promise<void> {
  const client = new Client(options);
  const piped = given === "-" || (given === undefined && !process.stdin.isTTY);
  const token = (piped ? await text(process.stdin) : given)?.trim().replace(/^Bearer +/i, "");
  if (!token) throw new Error("Give the credential as an argument, or on standard input.");
  const answer = await client.post<Introspection>("/v1/credentials/introspect", { token });
  printData(options, answer, view);
  if (!answer.active) process.exitCode = 1;
}

function view(answer: Introspection): Line[] {
  if (!answer.active) {
    return ["Not active: it is spent, expired, revoked or frozen, or this gateway did not issue it."];
  }
  return [
    `Active until ${utc(new Date(answer.exp * 1_000).toISOString())}.`,
    ...fields([
      ["audience", answer.aud],
      ["scope", answer.scope],
      ["on behalf of", answer.sub],
      ["through", chainOf(answer.act).join(" > ")],
      ["case", answer.business_id],
      ["task", answer.txn],
      ["level", answer.risk],
      ["approved by", answer.approved_by],
      ["id", answer.jti],
      ["exchanged from", answer.exchanged_from],
    ]),
  ];
}

function chainOf({ sub, act }: Actor): string[] {
  return act ? [...chainOf(act), sub] : [sub];
}
