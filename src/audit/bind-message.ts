// Postgres's Bind message, which gives a prepared statement its values. pg's own copies a batch several times as
// its buffer grows, and on Node 24 that many dead buffers set off one full collection after another.

/** Text, which Postgres reads as the parameter's type, or a `text[]`. */
export type Parameter = string | null | readonly (string | null)[];

const BIND = 0x42;
const TEXT_TYPE_ID = 25;
const MOST_BYTES_A_CHARACTER = 3;
/** For the lengths, counts and format code that surround the message, a parameter or an item. */
const FRAME_BYTES = 32;

/** Holds any usual batch at its worst-case size, which spares measuring each value. */
const scratch = Buffer.allocUnsafeSlow(1024 * 1024);

export function bindMessage(portal: string, statement: string, parameters: readonly Parameter[]): Buffer {
  const all = [portal, statement, ...parameters];
  const fits = roomFor(all, (text) => MOST_BYTES_A_CHARACTER * text.length) <= scratch.length;
  const message = new Message(fits ? scratch : Buffer.allocUnsafeSlow(roomFor(all, Buffer.byteLength)));

  message.name(portal).name(statement).int16(parameters.length);
  for (const parameter of parameters) message.int16(isArray(parameter) ? 1 : 0);
  message.int16(parameters.length);
  for (const parameter of parameters) {
    if (isArray(parameter)) message.array(parameter);
    else message.value(parameter);
  }
  // The result comes as text.
  const bytes = message.int16(0).whole();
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

class Message {
  readonly #bytes: Buffer;
  readonly #words: DataView;
  /** After the message's type and length. */
  #at = 5;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
    this.#words = new DataView(bytes.buffer);
  }

  name(text: string): this {
    this.#at += this.#bytes.write(`${text}\0`, this.#at);
    return this;
  }

  int16(number: number): this {
    this.#words.setUint16(this.#at, number);
    this.#at += 2;
    return this;
  }

  value(text: string | null): void {
    const length = text === null ? 0 : this.#bytes.write(text, this.#at + 4);
    this.#words.setInt32(this.#at, text === null ? -1 : length);
    this.#at += 4 + length;
  }

  /** In the binary form that `array_recv` reads. Lengths stand in for quotes, so JSON is not escaped again. */
  array(items: readonly (string | null)[]): void {
    const start = this.#at;
    // Its size, which is not yet known; one dimension, which may hold nulls, of text; its length; its first index.
    for (const word of [0, 1, 1, TEXT_TYPE_ID, items.length, 1]) {
      this.#words.setInt32(this.#at, word);
      this.#at += 4;
    }
    for (const item of items) this.value(item);
    this.#words.setInt32(start, this.#at - start - 4);
  }

  whole(): Buffer {
    this.#words.setUint8(0, BIND);
    this.#words.setInt32(1, this.#at - 1);
    return this.#bytes.subarray(0, this.#at);
  }
}
