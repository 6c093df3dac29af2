// What must hold after every single change to the output. It knows the promises and the layout, and not the protocol.
import { decode, rowsIn } from "./json-tables.ts";
import type { Stored } from "./memory-store.ts";
import { type SourceFile, verdictOf, winnersOf } from "./orders.ts";
import { judgeRun } from "./outcome.ts";
import type { Run } from "./run.ts";
import type { World } from "./world.ts";

export const keysIn = (files: Stored[]) => rowsIn(files).map((row) => row.order_number);

/** The keys that these orders should have landed, and that are not among `held`. */
export const missingFrom = (held: Set<string>, orders, map: number) =>
  orders.filter((order) => verdictOf(order, map) === "routed" && !held.has(order.key)).map(({ key }) => key);

export class Model {
  /** The months that the previous pipeline closed. What it left undone in them is its own affair. */
  readonly closedByPrevious = new Set<string>();
  /** The run that wrote the lease last. */
  leaseholder?: Run;
  /** Per month, the keys that have to stay published. */
  private readonly kept = new Map<string, Set<string>>();
  /** The run that first stored these bytes; none for the previous pipeline. A copy keeps its author. */
  private readonly authors = new WeakMap<Uint8Array, Run | undefined>();
  private readonly usedNames = new Set<string>();

  constructor(private readonly world: World) {}

  /** Call it before a run starts. Returns the check for when that run has ended. */
  expectRun() {
    const before = { bookmark: this.world.bookmark, today: this.world.time };
    return (run: Run) => judgeRun(this.world, run, before);
  }

  authorOf({ bytes }: Stored) {
    return this.authors.get(bytes);
  }

  /** Whatever is published now has to stay, the files of a swap included. */
  keepPublished(month: string) {
    this.kept.set(month, new Set(keysIn(this.world.published(month))));
  }

  changed(run: Run | undefined, key: string, before?: Stored, after?: Stored) {
    if (after && !this.authors.has(after.bytes)) this.authors.set(after.bytes, run);
    const [, folder, year, number, name] = /^(\w+)\/year=(\d+)\/month=(\d+)\/(.*)/.exec(key) ?? [];
    const month = `${year}-${number}`;
    if (folder && run && after) this.checkName(run, key, before, after);
    if (folder === "osrm_landing" && !name.startsWith("part-")) {
      if (after && !before) this.published(run, month, after);
      if (!after) this.unpublished(month, key);
    }
    if (folder === "osrm_rejects" && after) this.rejected(after);
    if (key === "control/lease.json") this.leaseholder = run;
    if (key === "control/bookmark.json") this.bookmarked(run, before && decode(before.bytes), decode(after.bytes));
    if (key.startsWith("control/ledger/") && run) this.recorded(run, key.slice(-12, -5), before, after);
  }

  /** Loaders take each new file, so none may appear twice. Only a copy that was already on its way is excused. */
  private checkName(run: Run, key: string, before: Stored | undefined, after: Stored) {
    if (before) this.world.require(before.bytes === after.bytes && run.rivalled, `${key} was written again`);
    else if (key.includes("/dedupe_")) this.world.require(!this.usedNames.has(key), `${key} came back`);
    this.usedNames.add(key);
  }

  private published(run: Run | undefined, month: string, file: Stored) {
    const { world } = this;
    const keys = keysIn([file]);
    const swapping = this.authorOf(file)?.options.reprocess;
    if (!swapping) for (const key of keys) this.kept.getOrInsert(month, new Set()).add(key);
    if (!run) return;
    const rivals = world.published(month).filter((other) => !swapping || this.authorOf(other) === this.authorOf(file));
    const all = keysIn(rivals);
    const doubled = keys.filter((key) => all.indexOf(key) !== all.lastIndexOf(key));
    world.require(doubled.length === 0, `${file.key} publishes ${doubled} again`);
    world.require(keys.length <= world.settings.output.file_rows, `${file.key} has too many rows`);
    for (const { order_number, distance, duration } of decode(file.bytes)) {
      const router = world.runs[duration - 1];
      const won = !router || this.mayWin(router, month, order_number, distance);
      world.require(won, `${file.key} has order ${distance}, which is not the first of ${order_number} that routes`);
    }
  }

  /** A file that was replaced since the run listed it may have failed at any row, and the later files gone on. */
  private mayWin(run: Run, month: string, key: string, id: number) {
    const stands = (file: SourceFile) =>
      this.world.sources.get(file.key) === file || this.world.orders.get(id)?.file === file;
    const files = run.listing.filter((file) => file.month === month && stands(file));
    return winnersOf(files, run.map).get(key) === id;
  }

  /** Only reprocessing removes a file, and of the keys only those that its sources hold and no longer route. */
  private unpublished(month: string, name: string) {
    const { world } = this;
    const swaps = world.runs.filter(({ options }) => options.reprocess && options.month === month);
    world.require(swaps.length > 0, `${name} was removed`);
    const held = new Set(keysIn(world.published(month)));
    for (const key of this.kept.get(month)?.difference(held) ?? []) {
      const rejectedNow = swaps.some(({ listing, map }) => {
        const files = listing.filter((file) => file.month === month);
        return files.some(({ orders }) => orders.some((order) => order.key === key)) && !winnersOf(files, map).has(key);
      });
      world.require(rejectedNow, `${key} was lost with ${name}`);
      this.kept.get(month).delete(key);
    }
  }

  private rejected(file: Stored) {
    for (const { id, reason, source_file, source_row } of decode(file.bytes)) {
      const order = this.world.orders.get(id);
      const own = verdictOf(order, this.authorOf(file).map) === reason;
      const placed = order.file.key === source_file && order.row === source_row;
      this.world.require(own && placed, `${file.key} wrongly rejects order ${id} as ${reason}`);
    }
  }

  private bookmarked(run: Run | undefined, before, after) {
    const { world } = this;
    const closed = after.completed_partitions.filter((month) => !before?.completed_partitions.includes(month));
    if (!run) {
      for (const month of closed) this.closedByPrevious.add(month);
      return;
    }
    const reopened = before?.completed_partitions.some((month) => !after.completed_partitions.includes(month));
    world.require(!reopened, "The bookmark reopened a month");
    for (const month of world.months) {
      const [was, is] = [before?.delta_timestamps[month] ?? "", after.delta_timestamps[month] ?? ""];
      const closes = closed.includes(month) || (was && !is && after.completed_partitions.includes(month));
      if (!closes && is === was) continue;
      world.require(closes || is > was, `The bookmark of ${month} moved back`);
      const held = new Set(keysIn(world.published(month)));
      // A file that came while the run was under way can slip behind any bookmark; `plan` names those.
      for (const file of world.filesOf(month).filter((file) => run.listing.includes(file))) {
        if (!closes && file.modified > Date.parse(is)) continue;
        const missing = missingFrom(held, file.orders, run.map);
        world.require(!file.flaw && missing.length === 0, `The bookmark passed ${file.key}, which lacks ${missing}`);
      }
    }
  }

  private recorded(run: Run, month: string, before: Stored | undefined, after: Stored) {
    const { world } = this;
    const earlier = before ? decode(before.bytes).files : {};
    for (const [name, record] of Object.entries(decode(after.bytes).files)) {
      if (Bun.deepEquals(record, earlier[name]) || world.input.files.get(name)?.etag !== record.etag) continue;
      const held = new Set(keysIn([...world.published(month), ...world.parts(month)]));
      const missing = missingFrom(held, world.sources.get(name).orders.slice(0, record.next_row), run.map);
      world.require(missing.length === 0, `The ledger ran ahead of ${missing} in ${name}`);
    }
  }
}
