// Reads nodes and ways from OpenStreetMap's PBF format. The field numbers come from its fileformat and osmformat schemas.
import { inflateSync } from "node:zlib";
import { Message } from "../../../core/protobuf.ts";
import type { Point } from "../graph.ts";

export type Tags = ReadonlyMap<string, string>;

const BLOB_HEADER = { type: 1, size: 3 };
const BLOB = { raw: 1, zlib: 3 };
const FILE_HEADER = { requiredFeatures: 4, timestamp: 32 };
const BLOCK = { strings: 1, groups: 2, granularity: 17, timeGranularity: 18, latitudeOffset: 19, longitudeOffset: 20 };
const STRINGS = { entries: 1 };
const GROUP = { nodes: 1, denseNodes: 2, ways: 3 };
const NODE = { id: 1, info: 5, latitude: 8, longitude: 9 };
const INFO = { timestamps: 2 };
const WAY = { keys: 2, values: 3, nodes: 8 };

/** The largest block that the PBF format allows. */
const MAX_BLOCK_BYTES = 32 * 2 ** 20;
const KNOWN_FEATURES = ["OsmSchema-V0.6", "DenseNodes"];

export function looksLikePbf(file: Buffer): boolean {
  return file.subarray(4, 64).includes("OSMHeader");
}

export function eachWay(file: Buffer, visit: (tags: Tags, nodeIds: () => number[]) => void): void {
  for (const block of dataBlocks(file)) {
    const strings = [...block.messages(BLOCK.strings)].flatMap((table) => table.texts(STRINGS.entries));
    for (const group of block.messages(BLOCK.groups)) {
      for (const way of group.messages(GROUP.ways)) {
        const values = way.packed(WAY.values);
        const tags = new Map(way.packed(WAY.keys).map((key, i) => [strings[key] ?? "", strings[values[i]!] ?? ""]));
        visit(tags, () => way.deltas(WAY.nodes));
      }
    }
  }
}

export function eachNode(file: Buffer, visit: (id: number, point: Point) => void): void {
  for (const block of dataBlocks(file)) {
    const granularity = block.number(BLOCK.granularity) ?? 100;
    const place = (longitude: number, latitude: number): Point => [
      ((block.number(BLOCK.longitudeOffset) ?? 0) + granularity * longitude) / 1e9,
      ((block.number(BLOCK.latitudeOffset) ?? 0) + granularity * latitude) / 1e9,
    ];
    for (const group of block.messages(BLOCK.groups)) {
      for (const node of group.messages(GROUP.nodes)) {
        visit(node.signed(NODE.id), place(node.signed(NODE.longitude), node.signed(NODE.latitude)));
      }
      for (const dense of group.messages(GROUP.denseNodes)) {
        const [longitudes, latitudes] = [dense.deltas(NODE.longitude), dense.deltas(NODE.latitude)];
        for (const [i, id] of dense.deltas(NODE.id).entries()) visit(id, place(longitudes[i]!, latitudes[i]!));
      }
    }
  }
}

/**
 * Returns when the extract was made, by its header, or else when its newest node was edited. Returns null if it says
 * neither.
 */
export function dateOfPbf(path: string): Date | null {
  let newest = 0;
  try {
    const { buffer } = Bun.mmap(path, { shared: false });
    for (const [type, block] of blocks(Buffer.from(buffer))) {
      const made = type === "OSMHeader" && block.number(FILE_HEADER.timestamp);
      if (made) return new Date(made * 1000);
      if (type === "OSMData") newest = Math.max(newest, newestEdit(block));
    }
  } catch {
    // An unreadable extract just has no date here. OSRM reads more formats, and decides whether the file is damaged.
    return null;
  }
  return newest > 0 ? new Date(newest) : null;
}

function newestEdit(block: Message): number {
  const times = block
    .messages(BLOCK.groups)
    .flatMap((group) => group.messages(GROUP.denseNodes))
    .flatMap((dense) => dense.messages(NODE.info))
    .flatMap((info) => info.deltas(INFO.timestamps));
  return times.reduce((a, b) => Math.max(a, b), 0) * (block.number(BLOCK.timeGranularity) ?? 1000);
}

function* dataBlocks(file: Buffer): Generator<Message> {
  for (const [type, block] of blocks(file)) {
    if (type === "OSMData") yield block;
    else if (type === "OSMHeader") checkFeatures(block);
    // Fail on an unknown block, because skipping it would leave a hole in the map, and wrong distances around it.
    else throw new Error("a block is of an unknown type");
  }
}

function* blocks(file: Buffer): Generator<[type: string | undefined, block: Message]> {
  let at = 0;
  const take = (length: number): Buffer => {
    if (length < 0 || at + length > file.length) throw new Error("it ends in the middle of a block");
    at += length;
    return file.subarray(at - length, at);
  };
  while (at < file.length) {
    const header = new Message(take(take(4).readUInt32BE()));
    const block = unpack(new Message(take(header.number(BLOB_HEADER.size) ?? 0)));
    yield [header.texts(BLOB_HEADER.type)[0], block];
  }
}

function unpack(blob: Message): Message {
  const zlib = blob.bytes(BLOB.zlib);
  const bytes = zlib ? inflateSync(zlib, { maxOutputLength: MAX_BLOCK_BYTES }) : blob.bytes(BLOB.raw);
  if (!bytes) throw new Error("a block is neither plain nor compressed with zlib");
  return new Message(bytes);
}

function checkFeatures(header: Message): void {
  const unknown = header.texts(FILE_HEADER.requiredFeatures).find((feature) => !KNOWN_FEATURES.includes(feature));
  if (unknown) throw new Error(`it needs a reader that knows ${unknown}`);
}
