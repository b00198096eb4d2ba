// A batch as messages of Postgres's extended protocol. pg's own writer copies a batch several times as its buffer
// grows, and on Node 24 that many dead buffers set off one full collection after another.

/** Text, which Postgres reads as the parameter's type, or a `text[]`. */
export type Parameter = string | null | readonly (string | null)[];

/** A prepared statement, by name, with its parameters. */
export interface Bound {
  statement: string;
  values: readonly Parameter[];
}

const BIND = 0x42;
const EXECUTE = 0x45;
const SYNC = 0x53;
const TEXT_TYPE_ID = 25;
const MOST_BYTES_A_CHARACTER = 3;
/** For the lengths, counts and format code that surround a parameter or an item. */
const FRAME_BYTES = 32;
/** For all else: the five messages' types, lengths and names. Postgres's names have at most 63 bytes. */
const FIXED_BYTES = 512;

/** Holds any usual batch at its worst-case size, which spares measuring each value. */
const scratch = Buffer.allocUnsafeSlow(1024 * 1024);

/** Runs `lock` and then `work`, and commits. */
export function exchangeBytes(lock: Bound, work: Bound): Buffer {
  const all = [...lock.values, ...work.values];
  const fits = FIXED_BYTES + roomFor(all, (text) => MOST_BYTES_A_CHARACTER * text.length) <= scratch.length;
  const messages = new Messages(
    fits ? scratch : Buffer.allocUnsafeSlow(FIXED_BYTES + roomFor(all, Buffer.byteLength)),
  );
  // The values go first, so that a client that stalls while sending them does not hold the lock. A statement
  // that writes takes its snapshot when it is executed, so it still sees all that the lock's last holder did.
  const bytes = messages.bind("work", work).bind("", lock).execute("").execute("work").sync();
  return fits ? Buffer.from(bytes) : bytes;
}

function isArray(parameter: Parameter): parameter is readonly (string | null)[] {
  return Array.isArray(parameter);
}

function roomFor(parameters: readonly Parameter[], bytesOf: (text: string) => number): number {
  let room = FRAME_BYTES;
  for (const parameter of parameters) {
    room += isArray(parameter) ? roomFor(parameter, bytesOf) : FRAME_BYTES + bytesOf(parameter ?? "");
  }
  return room;
}

class Messages {
  readonly #bytes: Buffer;
  readonly #words: DataView;
  #at = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
    this.#words = new DataView(bytes.buffer);
  }

  bind(portal: string, { statement, values }: Bound): this {
    const start = this.#begin(BIND);
    this.#at += this.#bytes.write(`${portal}\0${statement}\0`, this.#at);
    this.#int16(values.length);
    for (const value of values) this.#int16(isArray(value) ? 1 : 0);
    this.#int16(values.length);
    for (const value of values) {
      if (isArray(value)) this.#array(value);
      else this.#text(value);
    }
    // The result comes as text.
    this.#int16(0);
    return this.#end(start);
  }

  execute(portal: string): this {
    const start = this.#begin(EXECUTE);
    this.#at += this.#bytes.write(`${portal}\0`, this.#at);
    // With no limit on its rows.
    this.#int32(0);
    return this.#end(start);
  }

  /** Ends the exchange, and gives all of it. */
  sync(): Buffer {
    this.#end(this.#begin(SYNC));
    return this.#bytes.subarray(0, this.#at);
  }

  /** Gives the place of the message's length, which is not yet known. */
  #begin(type: number): number {
    this.#words.setUint8(this.#at, type);
    this.#at += 5;
    return this.#at - 4;
  }

  #end(start: number): this {
    this.#words.setInt32(start, this.#at - start);
    return this;
  }

  #int16(number: number): void {
    this.#words.setUint16(this.#at, number);
    this.#at += 2;
  }

  #int32(number: number): void {
    this.#words.setInt32(this.#at, number);
    this.#at += 4;
  }

  #text(text: string | null): void {
    const length = text === null ? 0 : this.#bytes.write(text, this.#at + 4);
    this.#int32(text === null ? -1 : length);
    this.#at += length;
  }

  /** In the binary form that `array_recv` reads. Lengths stand in for quotes, so JSON is not escaped again. */
  #array(items: readonly (string | null)[]): void {
    const start = this.#at;
    // Its size, which is not yet known; one dimension, which may hold nulls, of text; its length; its first index.
    for (const word of [0, 1, 1, TEXT_TYPE_ID, items.length, 1]) this.#int32(word);
    for (const item of items) this.#text(item);
    this.#words.setInt32(start, this.#at - start - 4);
  }
}
