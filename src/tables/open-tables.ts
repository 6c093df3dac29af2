import type { Table } from "apache-arrow";
import type { ByteSource } from "../core/bytes.ts";
import { collectAfter } from "../core/memory.ts";
import { pack, unpack } from "./columns/arrays.ts";
import { BLOCK_BYTES, MB } from "./limits.ts";
import type { Block, OrderFile, Tables } from "./tables.ts";
import { TablePool } from "./workers/table-pool.ts";

const SMALL_FILE_BYTES = MB;
const SMALL_FILE_ROWS = 2 ** 16;

export function openTables(pool = new TablePool()): Tables {
  return {
    async openOrders(remote, columns): Promise<OrderFile> {
      const isSmall = remote.size <= SMALL_FILE_BYTES;
      const source = isSmall ? await fetched(remote) : remote;
      const [description] = await pool.call("describeOrders", source, columns, isSmall ? SMALL_FILE_ROWS : 0);
      let { keyType, rows, names, absent, whole } = description!;
      return {
        keyType,
        rows,
        columns: names,
        absent,
        async *blocks(fromRow, blockRows): AsyncGenerator<Block> {
          const ready = whole && fromRow === 0 && whole.rows <= blockRows ? [whole] : null;
          // Use the prefetched block only once, because the caller may transfer its arrays to a worker.
          whole = null;
          for await (const block of ready ?? pool.stream("blocks", source, columns, fromRow, blockRows)) {
            collectAfter(block.rows);
            yield { ...block, carried: block.carried && unpack(collecting(block.carried)) };
          }
        },
      };
    },
    // The worker gets a copy of `rows`, because an array that is sent moves there, and the caller still needs its own.
    readKeys: (source, keyName, rows) => pool.stream("keys", source, keyName, rows?.slice()),
    async *readTable(source, columns): AsyncGenerator<Table> {
      for await (const packed of pool.stream("table", source, columns)) yield unpack(collecting(packed));
    },
    encodeResults: async (results, stamp) =>
      join(await pool.call("results", { ...results, carried: results.carried && pack(results.carried) }, stamp)),
    encodeRejects: async (rejects, stamp) =>
      join(await pool.call("rejects", { ...rejects, carried: rejects.carried && pack(rejects.carried) }, stamp)),
    encodeTables: async (tables, stamp) => join(await pool.call("tables", tables.map(pack), stamp)),
    readStamp: async (source) => (await pool.call("stamp", source))[0]!,
    annotate: (file, annotation) => pool.stream("annotate", file, annotation),
    close: async () => pool.close(),
  };
}

async function fetched(remote: ByteSource): Promise<ByteSource> {
  const { name, size } = remote;
  const bytes = size > 0 ? await remote.read(0, size) : new Uint8Array(0);
  return { name, size, read: async (start, end) => new Uint8Array(bytes.subarray(start, end)) };
}

function join(pieces: Uint8Array[]): Uint8Array {
  return collecting(Bun.concatArrayBuffers(pieces.splice(0), Infinity, true));
}

let uncollected = 0;

/** Forces a garbage collection by bytes received, because wide rows fill the memory long before `collectAfter` acts. */
function collecting(bytes: Uint8Array): Uint8Array {
  uncollected += bytes.length;
  if (uncollected < BLOCK_BYTES / 2) return bytes;
  uncollected = 0;
  Bun.gc(true);
  return bytes;
}
