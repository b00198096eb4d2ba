import { inclusionSpans, leafHash, packHashes, rootOf } from "../../src/audit/seal/merkle.ts";
import { Signer } from "../../src/audit/seal/notes.ts";
import { ARCHIVE_FORMAT } from "../../src/audit/verify/archive.ts";
import { BUNDLE_FORMAT } from "../../src/audit/verify/case.ts";
import { canonicalJson, sha256Hex } from "../../src/base/json.ts";

// A log of four events, made without a database and the same every time.

export const signer = new Signer("gateway.example.com/audit/1", Buffer.alloc(32, 7));

const time = "2027-01-31T09:00:00.000Z";
const stored = { salt: "c2FsdA", content: { text: "Refund 40" } };
const contentDigest = sha256Hex(JSON.stringify(stored));
const facts = { actor: "corp:bot", businessId: "A-1" };
const events = [
  { ...facts, type: "call.allowed", contentDigest },
  { ...facts, type: "task.completed", contentDigest },
  { ...facts, type: "content.erased", detail: { seqs: [2] } },
  { ...facts, type: "call.denied" },
];
export const entries = events.map((event, index) => canonicalJson({ event, seq: index + 1, time }));
const leaves = entries.map(leafHash);

export const checkpoint = signer.signCheckpoint({ size: leaves.length, root: rootOf(leaves) });

export function bundle() {
  const shown = [
    { time, ...events[0], ...stored },
    { time, ...events[1], erased: true },
    { time, ...events[2] },
    { leaf: leaves[3] },
  ];
  const manifest = {
    exportedAt: time,
    exportedBy: "corp:ann",
    seqs: [1, 2, 3, 4],
    erased: [2],
    withheld: [],
    withheldDigest: sha256Hex(""),
    leaves: [4],
  };
  const cover = { format: BUNDLE_FORMAT, businessId: "A-1", checkpoint: checkpoint.note, manifest };
  const proofOf = (index: number) =>
    inclusionSpans(index, leaves.length).map((span) => rootOf(leaves.slice(...span)));
  return {
    ...cover,
    events: shown.map((event, index) => ({ seq: index + 1, ...event, proof: proofOf(index) })),
    signature: signer.signManifest(cover),
  };
}

export function archive() {
  const previous = { size: 0, peaks: [] };
  const signed = { format: ARCHIVE_FORMAT, day: time.slice(0, 10), previous, checkpoint: checkpoint.note };
  const page = (start: number, end: number) => [
    JSON.stringify({ leaves: packHashes(leaves.slice(start, end)).toString("base64") }),
    ...entries.slice(start, end),
  ];
  const header = JSON.stringify({ ...signed, signature: signer.signManifest(signed) });
  return `${[header, ...page(0, 3), ...page(3, 4)].join("\n")}\n`;
}
