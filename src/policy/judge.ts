import { needsApproval } from "../base/risk.ts";
import type { Principal } from "../identity/principal.ts";
import { type Access, type Decision, NO_RULE } from "./access.ts";
import { argumentsOf } from "./arguments.ts";
import { resolveSkills } from "./binding.ts";
import { checkInput } from "./contract.ts";
import type { Scope } from "./expression.ts";
import { approverRulesOf, keepEarlierLevel, type Level, levelFor } from "./level.ts";
import type { Entry } from "./matrix.ts";
import { businessIdIn, caseDoubtOf, scopeOf } from "./scope.ts";
import type { Skills } from "./skills.ts";
import type { JudgedCall, Verdict } from "./verdict.ts";

/** What decided whether the call may be made at all, and for which of its skills. */
interface Ruling extends Decision {
  level: Level;
  denial?: string;
}

/** The order of policy's checks: which skills, at what level, whether allowed, and on what terms. */
export function judge(call: JudgedCall, policyVersion: string, access: Access, catalogue: Skills): Verdict {
  const { caller, onBehalfOf, request, earlier, now } = call;
  const args = argumentsOf(request);
  const resolved = resolveSkills(call, args, catalogue);

  const scope = scopeOf(caller, args, now, access);
  const scopes = onBehalfOf ? [scope, scopeOf(onBehalfOf, args, now, access)] : [scope];
  const levels = resolved.skills.map((skill) => levelFor(skill, args, scopes, call.exceeded));
  if (earlier) keepEarlierLevel(levels, earlier);
  levels.sort(riskiestFirst);
  const top = levels[0] as Level;
  const held = levels.filter(({ risk }) => needsApproval(risk));

  const ruling = decideAll(access, call, levels);
  if (ruling.allowed) checkInput(resolved, call);
  const { allowed, rule, level, denial } = ruling.allowed ? (overLimit(levels) ?? ruling) : ruling;

  const deciding = held.length > 0 ? held : levels.filter(({ risk }) => risk === top.risk);
  const reasons = denial ? [denial] : [];
  if (resolved.reason) reasons.push(resolved.reason);
  for (const each of allowed ? deciding : [level]) reasons.push(...each.reasons);
  const timeoutMs = Math.min(...deciding.map(({ skill }) => skill.entry.timeout));
  const escalateAfterMs = soonest(held, ({ escalate }) => escalate?.after);
  const mayDraft = call.agent.enforcesSkill && resolved.binding !== "unbound" && !call.draft;

  return {
    effect: allowed ? (held.length > 0 ? "hold" : "allow") : "deny",
    risk: top.risk,
    skills: resolved.skills.map((skill) => skill.id),
    binding: resolved.binding,
    policyVersion,
    rule,
    riskRule: top.riskRule,
    reasons,
    owner: top.skill.entry.owner,
    approverRules: held.length > 0 ? held.flatMap(approverRulesOf) : [],
    timeoutMs,
    remindMs: soonest(held, ({ remind }) => remind),
    // An unbound call may have one skill's timeout and another's escalation.
    escalateAfterMs: escalateAfterMs && escalateAfterMs < timeoutMs ? escalateAfterMs : undefined,
    drafts: allowed && mayDraft && top.risk === "L3" && top.skill.entry.drafts,
    serial: levels.some(({ skill, risk }) => skill.entry.serial && risk !== "L0"),
    needsNamedCase: levels.some(leavesCaseToCaller),
    summaryRequired: held.some(({ skill }) => skill.entry.summary === "required"),
    spotCheck: top.risk === "L1" ? Math.max(...deciding.map(({ skill }) => skill.entry.spotCheck)) : 0,
    display:
      held.length > 1
        ? [...new Set(held.flatMap(({ skill }) => skill.entry.display))]
        : top.skill.entry.display,
    businessId: businessIdOf(levels, scope),
    caseDoubt:
      top.risk === "L0"
        ? undefined
        : levels.map(({ skill }) => caseDoubtOf(skill.entry, call, args, scope)).find(Boolean),
  };
}

function riskiestFirst(one: Level, other: Level): number {
  return Number(one.risk < other.risk) - Number(one.risk > other.risk);
}

/** The first refusal, or else the caller's decision for the riskiest skill. */
function decideAll(access: Access, { caller, onBehalfOf }: JudgedCall, levels: Level[]): Ruling {
  const ruling = decideFor(access, caller, "this caller", levels);
  if (!ruling.allowed || !onBehalfOf) return ruling;
  const original = decideFor(access, onBehalfOf, `the original principal (${onBehalfOf.id})`, levels);
  return original.allowed ? ruling : original;
}

function decideFor(access: Access, who: Principal, called: string, levels: Level[]): Ruling {
  let first: Ruling | undefined;
  for (const level of levels) {
    const { allowed, rule } = access.decide(who, "call", level.skill.object, level.risk);
    if (!allowed) {
      const what = `${called} to call ${level.skill.object} at ${level.risk}.`;
      const denial = rule === NO_RULE ? `No rule allows ${what}` : `${rule} forbids ${what}`;
      return { allowed, rule, level, denial };
    }
    first ??= { allowed, rule, level };
  }
  return first as Ruling;
}

function overLimit(levels: readonly Level[]): Ruling | undefined {
  for (const level of levels) if (level.deniedBy) return { allowed: false, rule: level.deniedBy, level };
  return undefined;
}

function soonest(held: readonly Level[], msOf: (entry: Entry) => number | undefined): number | undefined {
  let least: number | undefined;
  for (const { skill } of held) {
    const ms = msOf(skill.entry);
    if (ms !== undefined) least = Math.min(ms, least ?? ms);
  }
  return least;
}

function businessIdOf(levels: readonly Level[], scope: Scope): string | undefined {
  for (const { skill } of levels) {
    const businessId = businessIdIn(skill.entry, scope);
    if (businessId !== undefined) return businessId;
  }
  return undefined;
}

function leavesCaseToCaller({ skill: { entry }, risk }: Level): boolean {
  if (entry.businessId) return false;
  return (entry.serial && risk !== "L0") || entry.limits.some(({ per }) => per === "businessId");
}
