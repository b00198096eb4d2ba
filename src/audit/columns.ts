// How rows travel to Postgres: every value as text, and a column of them as one parameter.

export interface Column {
  /** As written in SQL, so perhaps in quotes. */
  name: string;
  /** The row's field. */
  field: string;
  type: string;
}

/** A row's values in the order of its columns, each as Postgres reads it from text. */
export type Values = readonly (string | null)[];

const TEXT_TYPE_ID = 25;
const ARRAY_HEADER_BYTES = 20;
const MOST_BYTES_A_CHARACTER = 3;
const SHORT_CHARACTERS = 1_024;

/** From a list such as `id uuid, "leaseMs" int`. */
export function parseColumns(list: string): Column[] {
  return list.split(",").map((column) => {
    const [name = "", type = ""] = column.trim().split(" ");
    return { name, field: name.replaceAll('"', ""), type };
  });
}

export function valuesOf(columns: readonly Column[], row: object): Values {
  return columns.map(({ field, type }) => asText((row as Record<string, unknown>)[field], type));
}

function asText(value: unknown, type: string): string | null {
  if (value === undefined || value === null) return null;
  if (type === "json") return JSON.stringify(value);
  if (!Array.isArray(value)) return String(value);
  return `{${value.map((item) => (item === null ? "null" : `"${item.replace(/["\\]/g, "\\$&")}"`)).join()}}`;
}

/**
 * Each column of the rows as a `text[]` in Postgres's binary form (`array_recv`). Lengths stand in for quotes, so
 * stored JSON is not escaped a second time.
 */
export function asArrays(columnCount: number, rows: readonly Values[]): Buffer[] {
  let room = columnCount * (ARRAY_HEADER_BYTES + 4 * rows.length);
  for (const row of rows) for (const value of row) room += roomFor(value ?? "");
  const bytes = Buffer.allocUnsafeSlow(room);
  const words = new DataView(bytes.buffer);
  const arrays: Buffer[] = [];
  let at = 0;
  for (let index = 0; index < columnCount; index++) {
    const start = at;
    // One dimension, which may hold nulls, of text; its length; its first index.
    for (const word of [1, 1, TEXT_TYPE_ID, rows.length, 1]) {
      words.setInt32(at, word);
      at += 4;
    }
    for (const row of rows) {
      const value = row[index] ?? null;
      const length = value === null ? 0 : bytes.write(value, at + 4);
      words.setInt32(at, value === null ? -1 : length);
      at += 4 + length;
    }
    arrays.push(bytes.subarray(start, at));
  }
  return arrays;
}

/** Measuring a short value costs more than room for the worst case. */
function roomFor(value: string): number {
  return value.length < SHORT_CHARACTERS ? MOST_BYTES_A_CHARACTER * value.length : Buffer.byteLength(value);
}
