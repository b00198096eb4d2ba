import type { Random } from "../model/random.ts";

// Inputs are handled as Latin-1 text, one character a byte, so that any byte can be put anywhere.

const WORDS = [
  ...[
    "__proto__",
    "constructor",
    "toString",
    "length",
    "null",
    "true",
    "~",
    '""',
    "[]",
    "{}",
    "*",
    "/",
    "..",
  ],
  ...[
    "0",
    "-0",
    "-1",
    "0.1",
    "1e999",
    "1e-999",
    "2147483648",
    "4294967296",
    "9007199254740993",
    "9".repeat(400),
  ],
  ...[
    "\\u0000",
    "\\ud800",
    "\\",
    '"',
    "'",
    "%",
    "%00",
    "%ff",
    "\0",
    "\r",
    "\n",
    "\t",
    " ",
    "#",
    ",",
    ":",
    "@",
  ],
  ...["&a ", "*a", "<<: ", "!!binary ", "!!set ", "? ", "- ", "|\n", "---\n", "${", "$", ".nan", ".inf"],
  // A byte order mark, a no-break space, a line separator, a surrogate, a cut character and an emoji.
  ...["\xef\xbb\xbf", "\xc2\xa0", "\xe2\x80\xa8", "\xed\xa0\x80", "\xe2\x82", "\xf0\x9f\x98\x80"],
  // Protobuf's largest lengths, and one that never ends.
  ...["\xff\xff\xff\xff\x07", "\xff\xff\xff\xff\x0f", `${"\xff".repeat(9)}\x01`, "\x80".repeat(11)],
];

const VALUES = [
  ...["null", "true", "0", "-1", "1.5", "1e21", "1e999", "4294967296", '""', '"x"', '"\\ud800"', '"\\u0000"'],
  ...["[]", "[null]", "[[]]", "{}", '{"toString":1}', '{"__proto__":{"a":1}}', '{"length":4294967295}'],
  ...['"__proto__"', '"constructor"', '"0000-00-00T00:00:00Z"', '"9999-12-31T23:59:59-23:59"'],
];

const BRACKETS = [
  ["[", "]"],
  ['{"a":', "}"],
  ["(", ")"],
  ["(true == ", ")"],
  ['{"allOf":[', "]}"],
  ["- ", ""],
  ["!", ""],
  ["\x7b", "\x7c"],
] as const;

const COUNTS = [2, 3, 10, 24, 63, 65, 129, 1_001, 20_000];
const MOST_BYTES = 256 * 1024;
const BYTES = [...Array(256).keys()];

const TOKEN = /"(?:[^"\\\n]|\\.){0,200}"|[\w$.+/=-]+|\n *|./gs;
const LINE = /[^\n]*\n|[^\n]+/g;

type Mutation = (text: string, donor: string, random: Random) => string;

function below(limit: number, random: Random) {
  return (random.pick(BYTES) * 65_536 + random.pick(BYTES) * 256 + random.pick(BYTES)) % Math.max(limit, 1);
}

function changeBytes(change: (bytes: string, donor: string, random: Random) => string): Mutation {
  return (text, donor, random) => {
    const start = below(text.length, random);
    const end = start + random.pick([0, 1, 1, 2, 8, below(text.length, random)]);
    const from = below(donor.length, random);
    const given = donor.slice(from, from + 1 + below(64, random));
    return text.slice(0, start) + change(text.slice(start, end), given, random) + text.slice(end);
  };
}

function changeOne(pattern: RegExp, change: Mutation): Mutation {
  return (text, donor, random) => {
    const pieces: string[] = text.match(pattern) ?? [""];
    const at = below(pieces.length, random);
    return pieces.with(at, change(pieces[at]!, random.pick(donor.match(pattern) ?? [""]), random)).join("");
  };
}

const repeat: Mutation = (text, _, random) =>
  text.repeat(Math.min(random.pick(COUNTS), Math.ceil(MOST_BYTES / (text.length + 1))));

const nest: Mutation = (text, _, random) => {
  const [[open, close], depth] = [random.pick(BRACKETS), random.pick(COUNTS)];
  return open.repeat(depth) + text + close.repeat(depth);
};

/** Every member of a JSON value, as its owner and its key. */
function membersOf(value: any, depth = 0): [any, string][] {
  if (typeof value !== "object" || value === null || depth > 12) return [];
  return Object.keys(value)
    .slice(0, 100)
    .flatMap((key): [any, string][] => [[value, key], ...membersOf(value[key], depth + 1)]);
}

/** Changes one member and keeps the syntax sound. Text that is not JSON is tried as JSON lines. */
const changeMember: Mutation = (text, donor, random) => {
  const HOLE = "<hole>";
  try {
    const root = { whole: JSON.parse(text) };
    const [owner, key] = random.pick(membersOf(root));
    const [giver, givenKey] = random.pick(membersOf({ whole: JSON.parse(donor) }));
    const [old, given] = [JSON.stringify(owner[key]), JSON.stringify(giver[givenKey])];
    const kind = random.pick(["drop", "add", "give", "odd", "odd", "nest", "list"]);
    owner[kind === "add" ? givenKey : key] = kind === "drop" ? undefined : HOLE;
    const filling = {
      odd: () => random.pick(VALUES),
      nest: () => nest(old, "", random),
      list: () => `[${repeat(`${old},`, "", random)}${old}]`,
    }[kind];
    return JSON.stringify(root.whole).replace(`"${HOLE}"`, filling ?? (() => given));
  } catch {
    if (!text.trim().includes("\n")) return changeToken(text, donor, random);
    return changeOne(LINE, (line) => `${changeMember(line.trimEnd(), line, random)}\n`)(text, donor, random);
  }
};

const changeToken = changeOne(TOKEN, (_, given, random) =>
  random.pick([given, given, random.pick(WORDS), ""]),
);

const MUTATIONS: Mutation[] = [
  changeBytes((bytes, _, random) => String.fromCharCode(bytes.charCodeAt(0) ^ (1 << below(8, random)))),
  changeBytes((_, __, random) => String.fromCharCode(below(256, random))),
  changeBytes((_, __, random) => random.pick(WORDS)),
  changeBytes((_, given) => given),
  changeBytes(() => ""),
  changeBytes(repeat),
  (text, _, random) => text.slice(0, below(text.length, random)),
  changeOne(TOKEN, repeat),
  changeOne(TOKEN, nest),
  changeOne(TOKEN, (_, __, random) => random.pick(VALUES)),
  changeOne(LINE, (line, given, random) => random.pick(["", given, line + given, line + line])),
  ...Array(4).fill(changeToken),
  ...Array(6).fill(changeMember),
];

/** One of the samples, changed up to four times, perhaps with pieces of another. */
export function mutate(samples: readonly Buffer[], random: Random): Buffer {
  let text = random.pick(samples).toString("latin1");
  for (let left = random.pick([1, 1, 1, 2, 2, 4]); left > 0; left--) {
    const donor = random.pick(samples).toString("latin1");
    text = random.pick(MUTATIONS)(text, donor, random).slice(0, MOST_BYTES);
  }
  return Buffer.from(text, "latin1");
}
