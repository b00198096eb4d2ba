import { z } from "zod";
import type { AgentFacts } from "../../agents/agent.ts";
import { splitObject } from "../../base/names.ts";
import { suggest } from "../../base/nearest.ts";
import { Refusal } from "../../base/refusal.ts";
import { MOST_GROUPS } from "../../identity/names.ts";
import type { Principal } from "../../identity/principal.ts";
import { subject } from "../matrix-file.ts";
import type { JudgedCall, Policy } from "../verdict.ts";
import { approvalsOf, rulingOn } from "./outcome.ts";
import type { Explanation } from "./shapes.ts";

/** Every item is checked before the length is, and half a million bad ones would stall the replica. */
const groups = z.preprocess(
  (value) => (Array.isArray(value) ? value.slice(0, MOST_GROUPS + 1) : value),
  z.array(subject).max(MOST_GROUPS),
);

const someone = z.preprocess(
  (value) => (typeof value === "string" ? { id: value } : value),
  z.strictObject({
    id: subject,
    groups: groups.default([]),
    kind: z.enum(["person", "service"]).default("service"),
  }),
);

const moment = z
  .union(
    [z.iso.datetime({ offset: true }), z.iso.date()],
    "expected a date or a time, such as 2030-01-31T18:00:00Z",
  )
  .transform((text) => new Date(text));

/** A call that nobody has made. */
export const question = z.strictObject({
  caller: someone,
  onBehalfOf: someone.optional(),
  /** `agent/skill`, or an agent alone for a call that names no skill. */
  call: z.string().min(1).max(512),
  args: z.unknown().optional(),
  text: z.string().optional(),
  at: moment.optional(),
  /** What every limit of the skill has added up before this call. */
  used: z.number().min(0).default(0),
});

export type Question = z.infer<typeof question>;

export function explain(policy: Policy, agents: readonly AgentFacts[], asked: Question): Explanation {
  const call = callOf(agents, asked);
  const meters = policy.metersOf(call, "");
  // To 15 digits, as amounts are: 0.1 + 0.2 is not over 0.3.
  const over = meters.filter(
    (meter) => meter.uncertain || Number((asked.used + meter.amount).toPrecision(15)) > meter.over,
  );
  const ruling = rulingOn(policy, { ...call, exceeded: new Set(over.map(({ key }) => key)) });
  const { effect, risk, rule, skills, reasons, binding, riskRule, owner } = ruling;
  const held = effect === "hold";
  return {
    version: policy.version,
    effect,
    risk,
    rule,
    riskRule,
    skills,
    binding,
    reasons,
    subjects: policy.subjectsOf(call.caller),
    owner,
    approvals: held ? approvalsOf(policy, call.agent.name, ruling.approverRules) : [],
    timeoutMs: held ? ruling.timeoutMs : undefined,
  };
}

function callOf(agents: readonly AgentFacts[], asked: Question): JudgedCall {
  const { call, args, text, at = new Date() } = asked;
  const { agent: name, skill } = call.includes("/") ? splitObject(call) : { agent: call, skill: undefined };
  const agent = agents.find((each) => each.name === name);
  if (!agent) {
    const names = agents.map((each) => each.name);
    const hint = names.length > 0 ? `; ${suggest(name, names)}` : ".";
    throw new Refusal("unknown_agent", `There is no agent ${JSON.stringify(name)}${hint}`);
  }
  const ids = agent.skills.map(({ id }) => id);
  if (skill !== undefined && !ids.includes(skill)) {
    throw new Refusal(
      "unknown_skill",
      `${name} has no skill ${JSON.stringify(skill)}; ${suggest(skill, ids)}`,
    );
  }
  const dataParts = args === undefined && text !== undefined ? [] : [{ data: args ?? {} }];
  const parts = text === undefined ? dataParts : [...dataParts, { text }];
  return {
    caller: principalOf(asked.caller),
    onBehalfOf: asked.onBehalfOf && principalOf(asked.onBehalfOf),
    agent,
    claimedSkill: skill,
    request: { message: { messageId: "explained", role: "ROLE_USER", parts } },
    now: at,
  };
}

function principalOf(who: Question["caller"]): Principal {
  return { ...who, aliases: [] };
}
