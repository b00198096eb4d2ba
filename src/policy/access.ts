import { LRUCache } from "lru-cache";
import { patternsOver } from "../base/names.ts";
import type { Risk } from "../base/risk.ts";
import type { Principal } from "../identity/principal.ts";
import type { Casbin } from "./casbin.ts";
import { append, type Roles } from "./roles.ts";
import type { Action, Rule } from "./rules.ts";
import { POLICY_FILE } from "./source.ts";

export interface Decision {
  allowed: boolean;
  /** `policy.csv:4`, or `no-rule`. */
  rule: string;
}

export const NO_RULE = "no-rule";
const CACHED_DECISIONS = 50_000;
const CACHED_PEER_CHARACTERS = 4 * 1024 * 1024;

/** Principals whom the rules cannot tell apart. They get the same decisions, so they share them. */
interface Peers {
  /** Never used twice. */
  number: number;
  /** Those of their subjects that some rule names. */
  ruled: readonly string[];
}

interface Standing {
  subjects: readonly string[];
  peers: Peers;
}

/** Asks Casbin, which tries every rule it is given: so it is given few, and is asked each thing once. */
export class Access {
  readonly rules: readonly Rule[];
  readonly roles: Roles;
  readonly #casbin: Casbin;
  readonly #bySubject = new Map<string, Map<string, Rule[]>>();
  readonly #approving = new Map<string, string[]>();
  readonly #standings = new WeakMap<Principal, Standing>();
  readonly #decisions = new LRUCache<string, Decision>({ max: CACHED_DECISIONS });
  readonly #peers = new LRUCache<string, Peers>({
    maxSize: CACHED_PEER_CHARACTERS,
    sizeCalculation: (_, key) => key.length,
  });
  #peersSoFar = 0;

  constructor(casbin: Casbin, rules: readonly Rule[], roles: Roles) {
    this.rules = rules;
    this.roles = roles;
    this.#casbin = casbin;
    for (const rule of rules) {
      const byTarget = this.#bySubject.get(rule.subject) ?? new Map<string, Rule[]>();
      this.#bySubject.set(rule.subject, byTarget);
      append(byTarget, `${rule.action} ${rule.pattern}`, rule);
      if (rule.action === "approve" && rule.effect === "allow")
        append(this.#approving, rule.pattern, rule.subject);
    }
  }

  subjectsOf(who: Principal): readonly string[] {
    return this.#standingOf(who).subjects;
  }

  /** The subjects of the rules that allow `approve` on `object`, at any level. */
  grantedApproval(object: string): string[] {
    return patternsOver(object).flatMap((pattern) => this.#approving.get(pattern) ?? []);
  }

  decide(who: Principal, action: Action, object: string, risk: Risk): Decision {
    const standing = this.#standingOf(who);
    const key = `${standing.peers.number} ${action} ${risk} ${object}`;
    const cached = this.#decisions.get(key);
    if (cached) return cached;

    const question = { id: who.id, subjects: standing.subjects, object, action, risk };
    const rule = this.#casbin.decidingRule(question, this.#candidates(standing.peers, action, object));
    const decision = {
      allowed: rule?.effect === "allow",
      rule: rule ? `${POLICY_FILE}:${rule.line}` : NO_RULE,
    };
    this.#decisions.set(key, decision);
    return decision;
  }

  #candidates({ ruled }: Peers, action: Action, object: string): readonly Rule[] {
    if (!this.#casbin.hasStockMatcher) return this.rules;
    const targets = patternsOver(object).map((pattern) => `${action} ${pattern}`);
    return ruled
      .flatMap((subject) => targets.flatMap((target) => this.#bySubject.get(subject)?.get(target) ?? []))
      .sort((one, other) => one.line - other.line);
  }

  #standingOf(who: Principal): Standing {
    const known = this.#standings.get(who);
    if (known) return known;
    const subjects = this.roles.heldBy([who.id, ...who.groups]);
    const ruled = subjects.filter((subject) => this.#bySubject.has(subject)).sort();
    const key = JSON.stringify(this.#casbin.hasStockMatcher ? ruled : subjects);
    const peers = this.#peers.get(key) ?? { number: this.#peersSoFar++, ruled };
    this.#peers.set(key, peers);
    const standing = { subjects, peers };
    this.#standings.set(who, standing);
    return standing;
  }
}
