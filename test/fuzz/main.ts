import { parseArgs } from "node:util";
import { fuzz } from "./fuzzer.ts";

// A longer pass than the one in `npm test`: npx tsx test/fuzz/main.ts --seed 7 --times 20 --only matrix

const { values } = parseArgs({
  options: {
    seed: { type: "string", default: String(Date.now() % 1_000_000) },
    times: { type: "string", default: "1" },
    only: { type: "string", default: "" },
  },
});
const seed = Number(values.seed);
const { counts, findings } = await fuzz({ seed, times: Number(values.times), only: values.only });

console.table(counts);
for (const finding of findings) console.log(JSON.stringify(finding));
const inputs = counts.reduce((sum, { accepted, refused }) => sum + accepted + refused, 0);
console.log(`Seed ${seed}: ${inputs} inputs passed, ${findings.length} findings.`);
process.exitCode = findings.length > 0 ? 1 : 0;
