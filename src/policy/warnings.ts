import type { AgentFacts } from "../agents/agent.ts";
import { highestRisk, needsApproval, type Risk } from "../base/risk.ts";
import type { Approvers } from "./approvers.ts";
import { demandsOf, subjectsIn } from "./matrix.ts";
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
import type { GovernedSkill } from "./skills.ts";
import { POLICY_FILE } from "./source.ts";
import type { Seat } from "./verdict.ts";

interface Setting extends Known {
  approvers: Approvers;
  issuers: readonly string[] | undefined;
}

/** These cannot stop start-up: an agent may be added later, and a role that is only allowed things may be empty. */
export function findWarnings(setting: Setting): string[] {
  const { access, skills, agents } = setting;
  const ofSkills = agents.flatMap((agent) =>
    [...skills.of(agent).values()].flatMap((skill) =>
      [...unapprovable(setting, skill), ...idleControls(agent, skill), ...skill.cardFaults].map(
        (warning) => `${skill.object}: ${warning}`,
      ),
    ),
  );
  return [
    ...unknownSkills(setting, skillUses(access.rules, skills)),
    ...unheldSubjects(setting),
    ...ofSkills,
  ];
}

function unheldSubjects({ access, skills, issuers }: Setting): string[] {
  const { memberships, given } = access.roles;
  const { defaults, entries } = skills.matrix;
  const inherited = new Set(subjectsIn(defaults));
  const uses = [
    ...access.rules.map(({ subject, line }): Use => [subject, `${POLICY_FILE}:${line}`]),
    ...memberships.map(({ member, line }): Use => [member, `${POLICY_FILE}:${line}`]),
    ...[...inherited].map((subject): Use => [subject, defaults.rule]),
    ...[...entries.values()].flatMap((entry) =>
      subjectsIn(entry)
        .filter((subject) => !inherited.has(subject))
        .map((subject): Use => [subject, entry.rule]),
    ),
  ];
  return findingsOn(uses, (subject) => {
    if (given.has(subject)) return undefined;
    if (isRole(subject)) return roleFault(subject, access.roles);
    return issuers && issuerFault(subject, issuers);
  });
}

function unapprovable({ access, approvers }: Setting, { object, entry, risk }: GovernedSkill): string[] {
  const holders = access.grantedApproval(object).flatMap((subject) => access.roles.holdersOf(subject));

  function canApprove(level: Risk, seat: Seat, named: readonly string[] = []): boolean {
    // Someone who is listed by name may get the right from a group that only their token shows.
    const groups = named.filter((subject) => !isRole(subject) && !subject.includes(":group:"));
    return holders.some((id) =>
      approvers.include({ id, kind: "person", groups, aliases: [] }, object, level, seat),
    );
  }

  const demands = demandsOf(entry).map((demand) => ({ ...demand, risk: highestRisk(risk, demand.risk) }));
  const holds = [{ risk, stages: undefined }, ...demands]
    .filter((hold) => needsApproval(hold.risk))
    .sort((one, other) => one.risk.localeCompare(other.risk));
  const lowestStuck = new Map<string, Risk>();
  for (const hold of holds) {
    const stages = [...entry.stages, ...(hold.stages ?? [])];
    const stuck = stages
      .filter(({ name, approvers }, index) => !canApprove(hold.risk, { stage: { index, name } }, approvers))
      .map(({ name }) => `its stage "${name}"`);
    if (stages.length === 0 && !canApprove(hold.risk, {}, entry.approvers)) stuck.push("it");
    for (const what of stuck) lowestStuck.set(what, lowestStuck.get(what) ?? hold.risk);
  }
  return [...lowestStuck].map(
    ([what, level]) => `nobody can approve ${what} at ${level}, so such calls will expire`,
  );
}

/** Keys of the matrix that do less than they seem to. */
function idleControls({ enforcesSkill }: AgentFacts, { entry, ceiling }: GovernedSkill): string[] {
  const { drafts, serial, limits, businessId } = entry;
  const callersChoose =
    !businessId && "callers choose its business ID; take that from the arguments with businessId";
  const perCaseOnly = limits.length > 0 && limits.every(({ per }) => per === "businessId");
  const deniesSum = limits.some(({ effect, sum }) => effect === "deny" && sum?.readsArgs);
  return [
    drafts && !enforcesSkill && "drafts is ignored, because the agent is not configured with enforcesSkill",
    drafts && ceiling !== "L3" && "drafts is ignored, because no rule makes it L3",
    drafts &&
      deniesSum &&
      "a limit denies on a sum, so it will deny any draft that is not one data part with that amount",
    serial && ceiling === "L0" && "serial is ignored, because it only reads",
    serial && callersChoose && `serial can be dodged, because ${callersChoose}`,
    perCaseOnly &&
      callersChoose &&
      `its limits can be dodged, because ${callersChoose}, or add a limit per caller`,
  ].filter((warning) => typeof warning === "string");
}
