import { splitObject } from "../base/names.ts";
import type { Access } from "./access.ts";
import { fieldFaults, secretFaults } from "./fields.ts";
import {
  findingsOn,
  issuerFault,
  type Known,
  roleFault,
  skillUses,
  type Use,
  unknownSkills,
} from "./name-uses.ts";
import { isRole } from "./roles.ts";
import type { Rule } from "./rules.ts";
import { slipFor } from "./slip.ts";
import { MATRIX_FILE, POLICY_FILE } from "./source.ts";
import type { Names } from "./verdict.ts";

/** A control that names the wrong issuer, role, agent, skill or field controls nothing. An allow that does so is harmless. */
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
    ...findingsOn(deniedSubjects(access, denies), (subject) => matchesNobody(access, subject, names)),
    ...(names.agents ? misspeltAgents(known, controls, names.agents) : []),
    ...unknownSkills(known, uses),
    ...new Set(fields),
  ];
}

/** A deny also misses those whom a `g` line was meant to give its role. */
function deniedSubjects({ roles }: Access, denies: readonly Rule[]): Use[] {
  const subjects = new Set(denies.map(({ subject }) => subject));
  return [
    ...denies.map(({ subject, line }): Use => [subject, `${POLICY_FILE}:${line}`]),
    ...roles.leadingTo([...subjects]).map(({ member, line }): Use => [member, `${POLICY_FILE}:${line}`]),
  ];
}

/** Only a `g` line gives a role, so the file alone tells that one is empty. A group may be empty unseen. */
function matchesNobody({ roles }: Access, subject: string, { issuers }: Names): string | undefined {
  if (!isRole(subject)) return issuers && issuerFault(subject, issuers);
  const fault = roleFault(subject, roles);
  return (
    fault &&
    `a deny would miss: ${fault}${fault.endsWith("?") ? "" : "."} If it is empty on purpose, give it to an empty group: g, local:group:nobody, ${subject}`
  );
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
