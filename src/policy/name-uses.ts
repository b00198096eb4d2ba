import type { AgentFacts } from "../agents/agent.ts";
import { splitObject } from "../base/names.ts";
import { nearest } from "../base/nearest.ts";
import type { Access } from "./access.ts";
import type { Roles } from "./roles.ts";
import type { Rule } from "./rules.ts";
import type { Skills } from "./skills.ts";
import { POLICY_FILE } from "./source.ts";

// Finds the names in a policy that match nothing. Where a name is used decides whether that is a fault or a warning.

export interface Known {
  access: Access;
  skills: Skills;
  agents: readonly AgentFacts[];
}

/** A name, and the `file:line` that uses it. */
export type Use = [name: string, where: string];

export function skillUses(rules: readonly Rule[], skills: Skills): Use[] {
  return [
    ...rules.map(({ pattern, line }): Use => [pattern, `${POLICY_FILE}:${line}`]),
    ...[...skills.matrix.entries].map(([object, { rule }]): Use => [object, rule]),
  ];
}

export function unknownSkills({ skills, agents }: Known, uses: readonly Use[]): string[] {
  const byName = new Map(agents.map((agent) => [agent.name, agent]));
  return findingsOn(uses, (pattern) => {
    if (pattern === "*") return undefined;
    const { agent: name, skill } = splitObject(pattern);
    const agent = byName.get(name);
    if (!agent) return `no known agent is called "${name}"${hint(name, byName.keys())}`;
    const offered = skills.of(agent);
    if (skill === "*" || offered.has(skill)) return undefined;
    return `${name} has no skill "${skill}"${hint(skill, offered.keys())}`;
  });
}

export function roleFault(role: string, { given }: Roles): string | undefined {
  return given.has(role) ? undefined : `no "g" line gives anyone ${role}${hint(role, given)}`;
}

export function issuerFault(subject: string, issuers: readonly string[]): string | undefined {
  const prefixes = ["local", "role", ...issuers];
  const [prefix = ""] = subject.split(":");
  return prefixes.includes(prefix) ? undefined : `no issuer is called "${prefix}"${hint(prefix, prefixes)}`;
}

export function findingsOn(uses: readonly Use[], findingFor: (name: string) => string | undefined): string[] {
  const findings = new Map([...new Set(uses.map(([name]) => name))].map((name) => [name, findingFor(name)]));
  return uses.flatMap(([name, where]) => (findings.get(name) ? `${where}: ${findings.get(name)}` : []));
}

function hint(word: string, known: Iterable<string>): string {
  const name = nearest(word, known);
  return name === undefined ? "" : `; did you mean "${name}"?`;
}
