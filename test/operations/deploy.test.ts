import { readFileSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import { parseAllDocuments } from "yaml";
import { durationMs } from "../../src/base/duration.ts";
import { loadConfig } from "../../src/config.ts";
import { createScene, message } from "../support/scene.ts";

const BASE = "deploy/kubernetes/base";

afterEach(() => vi.unstubAllEnvs());

test("the pod fits its configuration, and has time to drain", async () => {
  vi.stubEnv("DATABASE_URL", "postgres://gateway@db/countersign");
  const config = await loadConfig(`${BASE}/countersign.yaml`);
  const pod = parseAllDocuments(readFileSync(`${BASE}/gateway.yaml`, "utf8"))[0]!.toJS().spec.template.spec;
  const [{ ports, volumeMounts, lifecycle }] = pod.containers;

  expect(ports.map((port: any) => port.containerPort)).toEqual([
    config.listen.port,
    config.metrics?.listen.port,
  ]);
  expect(volumeMounts.map((mount: any) => mount.mountPath)).toEqual(
    expect.arrayContaining([config.policies, config.dataDir, `${config.dataDir}/keys`]),
  );
  expect(pod.terminationGracePeriodSeconds).toBeGreaterThan(
    lifecycle.preStop.sleep.seconds + config.drainTimeout / 1000 + 10,
  );
  // runAsNonRoot accepts only a user that is given by number.
  expect(readFileSync("Dockerfile", "utf8").split("\nFROM ").at(-1)).toMatch(/^USER [1-9]\d*:/m);
});

test.each([
  ["restore", "reconcile"],
  ["accept", "accept"],
])("the %s overlay runs `restore %s`, in a Job that the manual says to delete first", (overlay, command) => {
  const patch = readFileSync(`deploy/kubernetes/${overlay}/kustomization.yaml`, "utf8");
  expect(patch).toContain(`[restore, ${command},`);
  const job = /metadata\/name, value: (\S+)/.exec(patch)?.[1];
  expect(readFileSync("docs/operations.md", "utf8")).toContain(
    `delete job ${job} --ignore-not-found\nkubectl apply -k deploy/kubernetes/${overlay}`,
  );
});

test("its policy starts a gateway, and holds what it does not list", async () => {
  const scene = await createScene();
  try {
    const gateway = await scene.start({ config: { policies: `${process.cwd()}/${BASE}/policies` } });
    expect((await gateway.send(message("lookup"))).metadata.countersign.risk).toBe("L3");
    expect(scene.agent.sends).toEqual([]);
  } finally {
    await scene.close();
  }
});

test("Compose gives the gateway time to drain", async () => {
  vi.stubEnv("DATABASE_USER", "gateway").stubEnv("DATABASE_PASSWORD", "password");
  const { drainTimeout } = await loadConfig("deploy/countersign.yaml");
  const { gateway } = parseAllDocuments(readFileSync("docker-compose.yml", "utf8"))[0]!.toJS().services;
  expect(durationMs.parse(gateway.stop_grace_period)).toBeGreaterThan(drainTimeout + 10_000);
});
