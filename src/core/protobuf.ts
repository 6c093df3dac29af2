import { PbfReader } from "pbf";

const VARINT = 0;
const LENGTH_DELIMITED = 2;

/** Reads a Protocol Buffers message by field number. A length that runs past the message's bytes is an error. */
export class Message {
  private readonly numbers: number[] = [];
  private readonly parts: Uint8Array[][] = [];

  constructor(bytes: Uint8Array) {
    const reader = new PbfReader(bytes);
    while (reader.pos < bytes.length) {
      const key = reader.readVarint();
      const field = key >>> 3;
      if ((key & 7) === VARINT) this.numbers[field] = reader.readVarint(true);
      else if ((key & 7) !== LENGTH_DELIMITED) reader.skip(key);
      else if (this.parts[field]) this.parts[field].push(reader.readBytes());
      else this.parts[field] = [reader.readBytes()];
    }
    if (reader.pos !== bytes.length) throw new Error("a field runs past the end of its message");
  }

  number(field: number): number | undefined {
    return this.numbers[field];
  }

  /** Reads an `sint64`. */
  signed(field: number): number {
    return unzigzag(this.numbers[field] ?? 0);
  }

  bytes(field: number): Uint8Array | undefined {
    return this.parts[field]?.[0];
  }

  texts(field: number): string[] {
    return (this.parts[field] ?? []).map((bytes) => Buffer.from(bytes).toString());
  }

  *messages(field: number): Generator<Message> {
    for (const bytes of this.parts[field] ?? []) yield new Message(bytes);
  }

  packed(field: number): number[] {
    const values: number[] = [];
    for (const bytes of this.parts[field] ?? []) {
      for (const reader = new PbfReader(bytes); reader.pos < bytes.length; ) values.push(reader.readVarint());
    }
    return values;
  }

  /** Reads packed `sint64`s, each of which is stored as its difference from the one before. */
  deltas(field: number): number[] {
    let sum = 0;
    return this.packed(field).map((delta) => (sum += unzigzag(delta)));
  }
}

export function unzigzag(value: number): number {
  return value % 2 === 0 ? value / 2 : (value + 1) / -2;
}
