import { createInterface } from "node:readline/promises";

// All output passes through here, so no view can forget that callers and agents write much of it.

/** Controls, invisible and direction-changing characters, look-alike spaces, and towers of accents. */
const UNSEEN = /[\p{C}\p{Default_Ignorable_Code_Point}\u2800]|[^\P{Z} ]|(?<=\p{M}{4})\p{M}/gu;
const CONTINUED = "  ↳ ";
const INDENT_AND_LABEL = /^ *(\S+( \S+)? {2,})?/;
/** No character below this one is drawn two columns wide. */
const FIRST_WIDE = "\u1100";

/** The escapes are JSON's, so JSON keeps its meaning. */
export function visible(text: string): string {
  const escapeUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(UNSEEN, (character) => character.split("").map(escapeUnit).join(""));
}

/** Left to the terminal, a long text could be padded so that its next row looked like a line of ours. */
export function wrap(line: string, columns: number): string[] {
  const valueColumn = INDENT_AND_LABEL.exec(line)?.[0].length ?? 0;
  const lead = CONTINUED.padStart(Math.min(valueColumn, columns / 2));
  const rows: string[] = [];
  let row = "";
  let used = 0;
  const breakRow = (): void => {
    rows.push(row);
    [row, used] = [lead, lead.length];
  };
  for (const word of line.split(/(?<=[ ,])/)) {
    const width = widthOf(word);
    if (used + width > columns && lead.length + width <= columns) breakRow();
    for (const character of word) {
      if (used + widthOf(character) > columns) breakRow();
      row += character;
      used += widthOf(character);
    }
  }
  return [...rows, row];
}

function widthOf(text: string): number {
  let width = 0;
  for (const character of text) width += character < FIRST_WIDE ? 1 : 2;
  return width;
}

/** A line that is meant to be copied, and so is never wrapped. It must hold no caller's or agent's text. */
interface Pasteable {
  paste: string;
}

export type Line = string | Pasteable;

function render(lines: readonly Line[]): string {
  // A pager takes standard output, and shows it on the terminal that still has standard error.
  const columns = process.stdout.columns || process.stderr.columns;
  const rowsOf = (line: Line): string | string[] => {
    if (typeof line !== "string") return visible(line.paste);
    return columns ? wrap(visible(line), columns) : visible(line);
  };
  return lines.flatMap(rowsOf).join("\n");
}

export function print(lines: readonly Line[]): void {
  if (lines.length > 0) console.log(render(lines));
}

/** For what is said about the output, and for errors. */
export function printNotice(lines: readonly Line[]): void {
  console.error(render(lines));
}

function printJson(value: unknown): void {
  console.log(JSON.stringify(value, null, 2).split("\n").map(visible).join("\n"));
}

export function printData<T>({ json }: { json?: boolean }, value: T, view: (value: T) => Line[]): void {
  if (json) printJson(value);
  else print(view(value));
}

/** Whether there is someone who sees what is printed and can answer. */
export function isInteractive(): boolean {
  return Boolean(process.stdin.isTTY && process.stdout.isTTY);
}

/** Ctrl-C and Ctrl-D give an empty answer. */
export async function ask(question: string): Promise<string> {
  const reader = createInterface({ input: process.stdin, output: process.stdout });
  const closed = new Promise<string>((resolve) => reader.once("close", () => resolve("")));
  const answer = await Promise.race([reader.question(visible(question)).catch(() => ""), closed]);
  reader.close();
  return answer.trim();
}
