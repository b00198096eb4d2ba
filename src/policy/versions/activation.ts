import type { AuditLog } from "../../audit/log.ts";
import { defineChange } from "../../audit/step.ts";
import type { Activation } from "./shapes.ts";

const activate = defineChange<{ version: string; previous: string | null }>({
  name: "activate_policy",
  table: "active_policy",
  columns: "version text, previous text",
  key: "version",
  sql: (rows) => `
    update active_policy active set version = wanted.version from ${rows} wanted
     where active.only_row and active.version is not distinct from wanted.previous
    returning wanted.version`,
});

const note = defineChange<Omit<Activation, "at" | "reason">>({
  name: "note_policy_activation",
  table: "policy_activations",
  columns: `version text, previous text, how text, "by" text`,
  key: "version",
  sql: (rows) => `
    insert into policy_activations (version, previous, how, actor, after_seq)
    select version, previous, how, "by", before from ${rows}, head returning version`,
});

/** It loses its race unless `previous` is still the active version. */
export function commitActivation(log: AuditLog, activation: Omit<Activation, "at">): Promise<void> {
  const { version, previous, how, by, reason } = activation;
  const event = { type: "policy.activated", actor: by, policyVersion: version, detail: { previous, how } };
  return log.commit({
    events: [{ ...event, content: reason === null ? undefined : { reason } }],
    changes: [activate({ version, previous }), note({ version, previous, how, by })],
  });
}
