import type { Table } from "apache-arrow";
import { pack, unpack } from "./arrays.ts";
import type { Annotating, Block, OrderFile, Tables } from "./tables.ts";
import { Threads } from "./threads.ts";

const LARGE_BLOCK_ROWS = 200_000;

export function openTables(threads = new Threads()): Tables & Annotating {
  return {
    async openOrders(source, columns): Promise<OrderFile> {
      const [description] = await threads.call("describeOrders", source, columns);
      return {
        ...description!,
        async *blocks(fromRow, blockRows): AsyncGenerator<Block> {
          for await (const block of threads.stream("blocks", source, columns, fromRow, blockRows)) {
            // The collector does not count what arrives by transfer, and would let several spent blocks lie.
            if (block.rows >= LARGE_BLOCK_ROWS) Bun.gc(true);
            yield { ...block, carried: block.carried && unpack(block.carried) };
          }
        },
      };
    },
    readKeys: (source, keyName) => threads.stream("keys", source, keyName),
    async *readTable(source, columns): AsyncGenerator<Table> {
      for await (const packed of threads.stream("table", source, columns)) yield unpack(packed);
    },
    encodeResults: async (results, stamp) =>
      join(await threads.call("results", { ...results, carried: results.carried && pack(results.carried) }, stamp)),
    encodeRejects: async (rejects, stamp) => join(await threads.call("rejects", rejects, stamp)),
    encodeTables: async (tables, stamp) => join(await threads.call("tables", tables.map(pack), stamp)),
    readStamp: async (source) => (await threads.call("stamp", source))[0]!,
    annotate: (file, annotation) => threads.stream("annotate", file, annotation),
    close: async () => threads.close(),
  };
}

function join(pieces: Uint8Array[]): Uint8Array {
  return Bun.concatArrayBuffers(pieces, Infinity, true);
}
