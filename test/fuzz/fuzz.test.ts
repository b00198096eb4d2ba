import { expect, test } from "vitest";
import { fuzz } from "./fuzzer.ts";
import { targets } from "./targets.ts";

test("every decoder and loader reads a mutated input soundly, or refuses it as planned", async () => {
  const { counts, findings } = await fuzz();
  expect(findings).toEqual([]);
  // Inputs that all fell on one side would have tested little.
  const onBothSides = counts.filter(({ accepted, refused }) => accepted > 0 && refused > 0);
  expect(onBothSides.map(({ target }) => target)).toEqual(Object.keys(targets));
}, 120_000);

test.each([
  ["throws", /^RangeError/, {}],
  ["hangs", /hangs/, { stallMs: 400 }],
  ["swells", /over 64 MiB of heap/, { heapMiB: 64 }],
])("a reader that %s is reported with its seed and its input", async (only, problem, limits) => {
  const table = new URL("faulty-targets.ts", import.meta.url).href;
  const { findings } = await fuzz({ table, only, seed: 5, ...limits });
  expect(findings).toMatchObject([{ target: only, seed: 5, problem: expect.stringMatching(problem) }]);
  expect(Buffer.from(findings[0]!.inputBase64, "base64").length).toBeGreaterThan("sound".length);
});
