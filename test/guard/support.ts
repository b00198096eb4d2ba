import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { AgentCard, Task, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, restHandler } from "@a2a-js/sdk/server/express";
import express from "express";
import fc from "fast-check";
import { type Grant, Minter } from "../../src/credentials/minter.ts";
import { Guard, type GuardOptions, type Permit, permitOf } from "../../src/guard/index.ts";
import { loadSigningKeys } from "../../src/keys/signing-keys.ts";
import type { Scene } from "../support/scene.ts";

/** A name that is never looked up: agents reach the gateway by `internalUrl`. */
export const PUBLIC_URL = "https://gateway.invalid";
export const EXTENSIONS = ["https://example.com/ext/a", "https://example.com/ext/b"];

export async function listen(app = express()) {
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { app, url, stop: () => server.close().closeAllConnections() };
}

/** A stock SDK agent on both HTTP bindings, under a guard that `protect` puts in place. */
export async function startGuardedAgent() {
  const { app, url, stop } = await listen();
  let guard: Guard | undefined;
  const agent = {
    url,
    stop,
    permits: [] as Permit[],
    work: async (_permit: Permit): Promise<string> => "COMPLETED",
    protect(options: GuardOptions) {
      guard = new Guard(options);
    },
  };
  const card = AgentCard.fromJSON({
    name: "Orders",
    description: "A guarded agent.",
    version: "1.0.0",
    supportedInterfaces: [
      { url: `${url}/rpc`, protocolBinding: "JSONRPC", protocolVersion: "1.0" },
      { url: `${url}/rest`, protocolBinding: "HTTP+JSON", protocolVersion: "1.0", tenant: "acme" },
    ],
    capabilities: { streaming: true, extensions: EXTENSIONS.map((uri) => ({ uri })) },
    defaultInputModes: ["application/json"],
    defaultOutputModes: ["application/json"],
    skills: ["lookup", "note", "refund", "reply", "look up é"].map((id) => ({
      id,
      name: id,
      description: id,
    })),
  });
  const contexts = new Map<string, string>();
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), {
    async execute(call, bus) {
      contexts.set(call.taskId, call.contextId);
      agent.permits.push(permitOf(call));
      const status = { state: `TASK_STATE_${await agent.work(permitOf(call))}` };
      const artifacts = [{ artifactId: "result", parts: [{ data: { order: "A-1", amount: 40 } }] }];
      bus.publish(
        AgentEvent.task(Task.fromJSON({ id: call.taskId, contextId: call.contextId, status, artifacts })),
      );
      bus.finished();
    },
    async cancelTask(taskId, bus) {
      const update = { taskId, contextId: contexts.get(taskId), status: { state: "TASK_STATE_CANCELED" } };
      bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON(update)));
      bus.finished();
    },
  });
  const userBuilder: Guard["userBuilder"] = (request) => guard!.userBuilder(request);
  app.use((request, response, next) => (guard ? guard.middleware(request, response, next) : next()));
  app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
  app.use("/rpc", jsonRpcHandler({ requestHandler, userBuilder }));
  app.use("/rest", restHandler({ requestHandler, userBuilder }));
  return agent;
}

export function keysOf(scene: Scene) {
  const places = { dataDir: `${scene.dir}/.countersign`, database: scene.database };
  return loadSigningKeys(places);
}

/** Mints with the scene's own key, for credentials that no ordinary call would bring about. */
export async function minterOf(scene: Scene, issuer: string) {
  const keys = await keysOf(scene);
  return (grant: Partial<Grant>, lifetime = 60_000) =>
    new Minter({ keys, issuer, settings: { lifetime } }).mint({
      id: randomUUID(),
      agent: "orders",
      subject: "local:bot",
      caller: "local:bot",
      scope: "skill:lookup",
      taskId: randomUUID(),
      businessId: "A-1",
      risk: "L0",
      ...grant,
    });
}

const text = fc.string({ unit: "grapheme", maxLength: 6 });
const key = fc.oneof(text, fc.constantFrom("__proto__", "toJSON", "10", "9", "\u{1f600}", "\ufb33"));
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, true, false, "", 0, 1e21, 1e-7),
    text,
    fc.double({ noNaN: true, min: -1e15, max: 1e15 }),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(key, tie("value"), { maxKeys: 3 }),
  ),
}));
const struct = fc.dictionary(key, value, { maxKeys: 3 });
const some = (fields: Record<string, fc.Arbitrary<unknown>>) => fc.record(fields, { requiredKeys: [] });
const part = fc
  .tuple(
    fc.oneof(
      fc.record({ text }),
      fc.record({ data: value }),
      fc.record({ raw: fc.uint8Array().map((bytes) => Buffer.from(bytes).toString("base64")) }),
    ),
    some({ filename: text, mediaType: fc.constantFrom("", "text/plain"), metadata: struct }),
  )
  .map(([content, about]) => ({ ...content, ...about }));

/** The parameters of any valid send to `lookup`, with empty and absent fields alike. */
export const anyLookup = fc
  .record({
    parts: fc.array(part, { minLength: 1, maxLength: 3 }),
    labels: struct,
    fields: some({ contextId: fc.constantFrom("", "one"), extensions: fc.subarray(EXTENSIONS) }),
    rest: some({
      metadata: struct,
      configuration: some({
        acceptedOutputModes: fc.subarray(["text/plain", "application/json"]),
        historyLength: fc.nat(3),
      }),
    }),
  })
  .map(({ parts, labels, fields, rest }) => {
    const metadata = { ...labels, skillId: "lookup" };
    return { ...rest, message: { ...fields, messageId: randomUUID(), role: "ROLE_USER", parts, metadata } };
  });
