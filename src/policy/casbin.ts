import { type Assertion, DefaultRoleManager, type Enforcer, newEnforcer, newModelFromString } from "casbin";
import { sha256Hex } from "../base/json.ts";
import { RISKS, type Risk } from "../base/risk.ts";
import { SetupError } from "../base/setup-error.ts";
import { checkMatcher } from "./matcher.ts";
import type { Action, Rule } from "./rules.ts";
import { MODEL_FILE } from "./source.ts";

interface Question {
  id: string;
  /** The id, its groups and all their roles. */
  subjects: readonly string[];
  object: string;
  action: Action;
  risk: Risk;
}

/** What policy.csv and the promise that deny wins rest on. A custom model may change only the matcher. */
const FIXED = {
  r: "sub, obj, act, risk",
  p: "sub, obj, act, risk, eft",
  g: "_, _",
  e: "some(where (p.eft == allow)) && !some(where (p.eft == deny))",
};

/** A digest, not a comparison with the shipped file, because that file may have been edited too. */
const STOCK_MATCHER_SHA256 = "7b456b962d1e91602328760cb89c1a9ad5c96f5106b94aef4d278b14323f19e0";

/** Groups come with a token, not from `g` lines, so `g(r.sub, …)` asks about the principal at hand. */
class HeldRoles extends DefaultRoleManager {
  subjects: ReadonlySet<string> = new Set();

  override syncedHasLink(_principal: string, role: string): boolean {
    return this.subjects.has(role);
  }
}

/** A Casbin enforcer that is handed its rules with each question. */
export class Casbin {
  /** Under the stock matcher, a rule for another subject, object or action cannot matter. */
  readonly hasStockMatcher: boolean;
  readonly #enforcer: Enforcer;
  readonly #policy: Assertion;
  readonly #roles = new HeldRoles(0);

  static async load(text: string): Promise<Casbin> {
    let key = "";
    try {
      const model = newModelFromString(text);
      for (const [name, value] of Object.entries(FIXED)) {
        key = name;
        const section = model.model.get(name);
        const found = section?.size === 1 ? section.get(name)?.value : undefined;
        if (found?.replaceAll("p_", "p.").replaceAll(",", ", ").replace(/, +/g, ", ") !== value) {
          throw new Error(`this section must hold only "${name} = ${value}"`);
        }
      }
      key = "m";
      checkMatcher(model.model.get("m")?.get("m")?.value ?? "");
      const casbin = new Casbin(await newEnforcer(model));
      casbin.#tryMatcher();
      return casbin;
    } catch (cause) {
      const line = key && text.split("\n").findIndex((each) => each.split("=")[0]?.trim() === key) + 1;
      throw new SetupError(`${MODEL_FILE}:${line || 1}: ${(cause as Error).message}`, { cause });
    }
  }

  private constructor(enforcer: Enforcer) {
    const assertion = (key: string): Assertion => enforcer.getModel().model.get(key)?.get(key) as Assertion;
    this.#enforcer = enforcer;
    this.#policy = assertion("p");
    assertion("g").rm = this.#roles;
    this.hasStockMatcher = sha256Hex(assertion("m").value) === STOCK_MATCHER_SHA256;
  }

  /** The rule that decides: the first deny that matches, or else the last allow. */
  decidingRule({ id, subjects, object, action, risk }: Question, rules: readonly Rule[]): Rule | undefined {
    // With no rules Casbin would try the matcher on empty fields, and allow whatever matched those.
    if (rules.length === 0) return undefined;
    const rows = rules.map((rule) => [rule.subject, rule.pattern, rule.action, rule.risk, rule.effect]);
    this.#policy.policy = rows;
    this.#roles.subjects = new Set(subjects);
    const [, row] = this.#enforcer.enforceExSync(id, object, action, risk);
    return rules[rows.indexOf(row)];
  }

  /** A matcher that gets these wrong would make policy.csv say something other than it seems to. */
  #tryMatcher(): void {
    const subjects = ["trial:someone", "role:trial"];
    const asked = {
      id: "trial:someone",
      subjects,
      object: "trial/skill",
      action: "call",
      risk: "L1",
    } as const;
    const rule = {
      subject: "role:trial",
      pattern: asked.object,
      action: "call",
      risk: "L1",
      line: 0,
    } as const;
    const allow: Rule = { ...rule, effect: "allow" };
    const matches = (change: Partial<Rule>, risk: Risk = "L1"): boolean =>
      this.decidingRule({ ...asked, risk }, [{ ...allow, ...change }]) !== undefined;
    const demands = {
      "match an allow for a role that the caller holds": matches({}),
      "match no rule for another subject": !matches({ subject: "role:other" }),
      "match no rule for another skill": !matches({ pattern: "other/skill" }),
      "match no rule for another action": !matches({ action: "audit" }),
      "match no allow for a lower level": !matches({}, "L2"),
      "match a deny at its level and above, also through * patterns": [asked.object, "trial/*", "*"].every(
        (pattern) => RISKS.slice(1).every((risk) => matches({ effect: "deny", pattern }, risk)),
      ),
    };
    const unmet = Object.entries(demands).find(([, met]) => !met);
    if (unmet) throw new Error(`the matcher must ${unmet[0]}`);
  }
}
