import { z } from "zod";
import { durationMs } from "../base/duration.ts";
import { skillFault, subjectFault } from "../base/names.ts";
import { RISKS } from "../base/risk.ts";
import { LONGEST_CREDENTIAL_MS } from "../keys/public-keys.ts";
import { compileExpression, type Expression } from "./expression.ts";
import { compileSchema } from "./schema.ts";

// What may be written in matrix.yaml.

const SHARE = "expected a share from 0 to 1, such as 0.05";

function name(faultOf: (text: string) => string | undefined): z.ZodString {
  return z.string().superRefine((text, context) => {
    const fault = faultOf(text);
    if (fault) context.addIssue(fault);
  });
}

function compiled<From, To>(from: z.ZodType<From>, compile: (value: From) => To): z.ZodType<To> {
  return from.transform((value, context) => {
    try {
      return compile(value);
    } catch (error) {
      context.addIssue((error as Error).message);
      return z.NEVER;
    }
  });
}

function expression(...types: string[]): z.ZodType<Expression> {
  return compiled(z.string(), (text) => compileExpression(text, types));
}

function listOf<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.preprocess((value) => (typeof value === "string" ? [value] : value), z.array(item));
}

function isFilled(list: readonly unknown[]): boolean {
  return list.length > 0;
}

function areDistinct(names: readonly string[]): boolean {
  return new Set(names).size === names.length;
}

export const subject = name(subjectFault);
const people = listOf(subject).refine(isFilled, "names nobody");
const risk = z.preprocess(
  (value) => (typeof value === "string" ? value.toUpperCase() : value),
  z.enum(RISKS),
);
const quorum = z.int().min(1, "must be at least 1");
const jsonSchema = compiled(z.record(z.string(), z.unknown()), (json) => compileSchema(json, "operator"));

const inheritable = z.strictObject({
  owner: subject,
  approvers: listOf(subject)
    .refine(isFilled, "names nobody; leave it out to let everyone with the right approve")
    .optional(),
  quorum: quorum.optional(),
  timeout: durationMs.optional(),
  remind: durationMs.optional(),
  escalate: z.strictObject({ after: durationMs, to: people }).optional(),
  spotCheck: z.number(SHARE).min(0, SHARE).max(1, SHARE).optional(),
  summary: z.enum(["required", "optional"]).optional(),
});

const stages = z
  .array(
    z.strictObject({
      name: z.string().regex(/^\P{C}{1,64}$/u, "expected a name of 1 to 64 printable characters"),
      approvers: people,
      quorum: quorum.default(1),
    }),
  )
  .refine(isFilled, "has no stage; leave it out")
  .refine((list) => areDistinct(list.map((stage) => stage.name)), "has two stages of one name");

const demands = z.strictObject({ risk, quorum, stages }).partial();

function demandsSomething(rule: z.infer<typeof demands>): boolean {
  return Boolean(rule.risk ?? rule.quorum ?? rule.stages);
}

const raise = demands
  .extend({ when: expression("bool") })
  .refine(demandsSomething, "raises nothing; give it a risk, a quorum or stages");

const limit = demands
  .extend({
    sum: expression("double", "int").optional(),
    count: z.literal(true).optional(),
    per: z.enum(["businessId", "caller"]),
    within: durationMs,
    over: z.number().min(0, "must not be negative"),
    effect: z.literal("deny").optional(),
  })
  .refine(({ sum, count }) => !sum !== !count, "expected either a sum, or count: true")
  .refine(
    (rule) => demandsSomething(rule) === !rule.effect,
    "expected either effect: deny, or what to raise: a risk, a quorum or stages",
  );

// RFC 6749 section 3.3. Scopes travel joined by spaces.
const token = z.string().regex(/^[!#-[\]-~]+$/, "expected ASCII text without spaces, quotes or backslashes");

const exchange = z
  .strictObject({
    audience: token,
    scopes: listOf(token).refine(isFilled, "names no scope"),
    lifetime: durationMs
      .refine((ms) => ms >= 1_000 && ms <= LONGEST_CREDENTIAL_MS, "must be from 1s to 30m")
      .default(5 * 60_000),
  })
  .transform(({ lifetime, ...rest }) => ({ ...rest, lifetimeMs: lifetime }));

const entry = inheritable
  .extend({
    risk,
    businessId: expression("string", "int", "double"),
    display: listOf(z.string()),
    secret: listOf(
      z.string().regex(/^[^.*[\]]+(\.[^.*[\]]+)*$/, "expected a field, such as pin or card.number"),
    ),
    stages,
    raise: z.array(raise),
    limits: z.array(limit),
    serial: z.boolean(),
    drafts: z.boolean(),
    exchange: z
      .array(exchange)
      .refine((list) => areDistinct(list.map(({ audience }) => audience)), "names one audience twice"),
    input: jsonSchema,
    output: jsonSchema,
    errors: listOf(z.string()),
  })
  .partial()
  .refine((own) => !(own.stages && own.approvers), {
    path: ["approvers"],
    error: "cannot stand beside stages, which name their own",
  });

export const matrixFile = z.strictObject({
  defaults: z.preprocess((value) => value ?? {}, inheritable),
  skills: z.record(name(skillFault), entry).nullish(),
});
