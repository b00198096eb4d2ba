import { splitObject } from "../base/names.ts";
import type { Access } from "./access.ts";
import { fieldFaults, secretFaults } from "./fields.ts";
import { findingsOn, issuerFault, type Known, skillUses, type Use, unknownSkills } from "./name-uses.ts";
import { isRole } from "./roles.ts";
import type { Rule } from "./rules.ts";
import { slipFor } from "./slip.ts";
import { MATRIX_FILE, POLICY_FILE } from "./source.ts";
import type { Names } from "./verdict.ts";

/** A control that names the wrong issuer, agent, skill or field controls nothing. An allow that does so is harmless. */
export function findFaults(known: Known, names: Names): string[] {
  const { access, skills, agents } = known;
  const carded = new Set(agents.map(({ name }) => name));
  const denies = access.rules.filter(({ effect }) => effect === "deny");
  const controls = skillUses(denies, skills);
  const uses = controls.filter(([pattern]) => carded.has(splitObject(pattern).agent));
  const fields = agents
    .flatMap((agent) => [...skills.of(agent).values()])
    .flatMap(({ entry, input, output }) => [
      ...fieldFaults(entry.fields, input),
      ...secretFaults(entry.secrets, [input, output]),
    ])
    .map(({ line, cause }) => `${MATRIX_FILE}:${line}: ${cause}`);
  return [
    ...(names.issuers ? unknownIssuers(access, denies, names.issuers) : []),
    ...(names.agents ? misspeltAgents(known, controls, names.agents) : []),
    ...unknownSkills(known, uses),
    ...new Set(fields),
  ];
}

/** A deny also misses those whom a `g` line was meant to give its role. */
function unknownIssuers({ roles }: Access, denies: readonly Rule[], issuers: readonly string[]): string[] {
  const subjects = new Set(denies.map(({ subject }) => subject));
  const uses = [
    ...denies.map(({ subject, line }): Use => [subject, `${POLICY_FILE}:${line}`]),
    ...roles.leadingTo([...subjects]).map(({ member, line }): Use => [member, `${POLICY_FILE}:${line}`]),
  ];
  return findingsOn(uses, (subject) => (isRole(subject) ? undefined : issuerFault(subject, issuers)));
}

/** A control may wait for an agent that is added later, so only a name that looks like a slip is refused. */
function misspeltAgents(
  { access, agents }: Known,
  controls: readonly Use[],
  all: readonly string[],
): string[] {
  const allows = access.rules.filter(({ effect }) => effect === "allow");
  const intended = new Set([...all, ...allows.map(({ pattern }) => splitObject(pattern).agent)]);
  const trusted = agents.map(({ name }) => name);
  return findingsOn(controls, (pattern) => {
    const { agent } = splitObject(pattern);
    const meant = pattern === "*" || intended.has(agent) ? undefined : slipFor(agent, trusted);
    return (
      meant &&
      `no known agent is called "${agent}"; did you mean "${meant}"? If it is yet to be added, name it in an allow too`
    );
  });
}
