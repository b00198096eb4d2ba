import { readFileSync } from "node:fs";

/** A file of this repository, without its comments: changing those tests little. */
export function shipped(path: string) {
  return readFileSync(new URL(`../../${path}`, import.meta.url), "utf8").replace(/^ *#.*\n/gm, "");
}

export const ENVIRONMENT = {
  DATABASE: "postgres://gateway:hunter2secret@db/gateway",
  KEY: "hunter2secret",
  N: "4",
};

export const CONFIG = `
listen: 127.0.0.1:8080
publicUrl: https://gateway.example.com
grpc: [{ listen: "[::1]:8081", agent: orders }]
database: \${DATABASE}
kafka: { brokers: [kafka:9092], topic: countersign.audit }
sealing: { archives: false }
credentials: { lifetime: 5m }
limits:
  chainDepth: \${N}
issuers:
  - name: corp
    issuer: https://login.example.com
    audience: [countersign]
    human: claims.kind == "human"
    claims: { subject: oid, groups: roles }
agents:
  orders: &orders { url: "http://127.0.0.1:9001", enforcesSkill: true, protocol: JSONRPC 0.3 }
  billing:
    <<: *orders
    auth: { header: X-Api-Key, value: "\${KEY}" }
  crm:
    url: https://crm.example.com
    auth: { tokenUrl: "https://crm.example.com/token", clientId: me, clientSecret: "\${KEY}" }
`;

export const MATRIX = `
defaults: { timeout: 4h, owner: role:operations, escalate: { after: 10m, to: role:lead } }
skills:
  orders/lookup: &read { risk: L0 }
  orders/note: { <<: *read, spotCheck: 0.1, secret: [card.number] }
  orders/refund:
    risk: L2
    stages: [{ name: lead, approvers: [role:lead] }, { name: money, approvers: role:finance, quorum: 2 }]
    businessId: args.order
    display: [order, amount]
    input: { type: object, properties: { order: { type: string }, amount: { type: number } } }
    raise:
      - { when: args.amount > 1000, risk: L3, quorum: 2 }
    limits:
      - { sum: args.amount, per: businessId, within: 1d, over: 500, risk: L3 }
      - { count: true, per: caller, within: 1h, over: 9, effect: deny }
    exchange: [{ audience: bank, scopes: pay, lifetime: 1m }]
`;

export const SPREADSHEET =
  'sep=;\r\n"p";"role:a";"orders/*";call;L1;deny;;\r\ng;corp:ann#EXT#;role:a # why\r\n';

export const EXPRESSIONS = [
  'args.amount * 2 > 1000 && !(args.order in ["A-1", "A-2"]) || caller.kind != "person"',
  'has(args.note) ? args["note"].matches("^[a-z]+(x|y){2}$") : size(args.lines) >= -1',
  'args.lines.exists(line, line.sku == "x" && line.note == null) || "role:a" in caller.roles',
  'now.getHours("Europe/Berlin") < 9 || now > timestamp("2027-01-01T00:00:00Z") + duration("1h")',
  '{"a": 1.5}["a"] / double(args.amount) <= 2.0 && string(7u).startsWith("7")',
];
