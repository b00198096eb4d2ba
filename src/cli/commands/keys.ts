import type { Command } from "commander";
import type { LocalKey, LocalKeys } from "../../identity/local-keys.ts";
import { type HostOptions, hostCommand, withStorage } from "../host.ts";
import { printData, printNotice } from "../terminal.ts";
import { table, utc } from "../views/layout.ts";

interface CreateOptions extends HostOptions {
  person?: boolean;
  group?: string[];
  sameAs?: string[];
}

export function addKeys(program: Command): void {
  const keys = program.command("keys").description("create, list and revoke local keys");
  const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];
  hostCommand(keys, "create <name>", "make a key for local:<name>, and print its secret this once")
    .option("--person", "for a person, who may approve; without it, for a service")
    .option("--group <group>", "a member of local:group:<group>; may be repeated", collect)
    .option("--same-as <id>", "another sign-in of the holder, such as corp:alice; may be repeated", collect)
    .action(create);
  hostCommand(keys, "list", "list the keys, without their secrets").action(list);
  hostCommand(keys, "revoke <id-or-name>", "revoke one key, or every key of a name").action(revoke);
  for (const command of keys.commands) command.option("--json", "print JSON");
}

async function withKeys(options: HostOptions, work: (keys: LocalKeys) => Promise<void>): Promise<void> {
  const { LocalKeys } = await import("../../identity/local-keys.ts");
  await withStorage(options, ({ database, log }) => work(new LocalKeys(database, log)));
}

function create(name: string, options: CreateOptions): Promise<void> {
  const { person, group: groups, sameAs } = options;
  return withKeys(options, async (keys) => {
    const key = await keys.create({ name, kind: person ? "person" : "service", groups, sameAs });
    const { id, kind } = key.principal;
    if (!options.json) printNotice([`A key for the ${kind} ${id}. Its secret is shown only this once:`]);
    // Alone on standard output, so that $(countersign keys create …) is the secret.
    printData(options, key, ({ secret }) => [{ paste: secret }]);
  });
}

function list(options: HostOptions): Promise<void> {
  const rowOf = ({ id, name, principal, createdAt, revokedAt }: LocalKey): string[] => [
    name,
    principal.kind,
    principal.groups.join(",") || "-",
    id,
    revokedAt ? `revoked ${utc(revokedAt)}` : `live since ${utc(createdAt)}`,
  ];
  return withKeys(options, async (keys) => {
    printData(options, { items: await keys.list() }, ({ items }) =>
      table([["NAME", "KIND", "GROUPS", "ID", "STATE"], ...items.map(rowOf)]),
    );
  });
}

function revoke(idOrName: string, options: HostOptions): Promise<void> {
  return withKeys(options, async (keys) => {
    printData(options, { revoked: await keys.revoke(idOrName) }, ({ revoked }) =>
      revoked.length > 0 ? revoked.map((id) => `Revoked ${id}.`) : ["It was already revoked."],
    );
  });
}
