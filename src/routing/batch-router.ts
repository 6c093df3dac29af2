import { type Pairs, Verdict } from "../core/rows.ts";
import type { Client, ClientPolicy, Sender } from "./client.ts";
import { evenPieces, samePoint } from "./pair-order.ts";
import { PairRouter } from "./pair-router.ts";
import { mainlandQuery, type Table, tableQuery } from "./queries.ts";
import type { MapVersion } from "./same-map.ts";
import type { TableLimit } from "./table-limit.ts";
import { areSurelyNearRoads, isTrustedCell } from "./trust.ts";

/** A table costs its own request and an island probe, so fewer pairs than this are cheaper one by one. */
const FEWEST_FOR_A_TABLE = 3;
/** Cutting a table this small costs more in requests than it saves in searching. */
const MOST_NOT_WORTH_CUTTING = 70;
/** From this many pairs, tables without waypoints repay the second probe that they need. */
const FEWEST_FOR_LEAN_TABLES = 500;
/** About 25 km. A table searches as far as its farthest point, at a cost that grows with the number of its points. */
const FAR_MICRODEGREES = 250_000;
/** OSRM hangs up when URL and headers pass 25,024 bytes, which looks like any other reset. */
const LONGEST_QUERY = 20_000;
const FEWEST_TO_LEARN_FROM = 32;
const MOST_KNOWN_HUBS = 100_000;

export interface WorkerSetup extends ClientPolicy {
  method: "table" | "route";
  tableSize: number;
  /** Infinity accepts any distance from a road. */
  maxSnapMeters: number;
  /** Whether every answer needs its distances from the road. */
  allSnaps: boolean;
}

/** A few thousand distinct pairs, in the plan's order. */
export interface Batch {
  pairs: Pairs;
  inbound: boolean;
  mapVersion: MapVersion;
}

/** What replies have told about a hub, in metres. NaN is unknown. */
interface Hub {
  /** To the nearest road, on an island or not. */
  nearest: number;
  /** To the road that tables move it to. */
  mainland: number;
}

/** What all batches of a worker share. */
export interface Shared {
  setup: WorkerSetup;
  client: Client;
  limit: TableLimit;
  hubs: Map<string, Hub>;
}

/** Answers the pairs of one batch: by /table where that can be trusted, by /route elsewhere. */
export class BatchRouter {
  readonly single: PairRouter;
  private readonly pairs: Pairs;
  private readonly hubAt: number;

  constructor(
    private readonly batch: Batch,
    private readonly shared: Shared,
    private readonly sender: Sender,
  ) {
    this.pairs = batch.pairs;
    this.hubAt = batch.inbound ? 2 : 0;
    this.single = new PairRouter(batch.pairs, shared.setup.maxSnapMeters, shared.client, sender);
  }

  /** Starts the next table or route each time that it is advanced. */
  *steps(): Generator<Promise<unknown>> {
    const { pairs, hubAt } = this;
    const { setup, limit } = this.shared;
    const count = pairs.length / 4;
    for (let from = 0, to = 1; from < count; from = to++) {
      while (setup.method === "table" && to < count && samePoint(pairs, from, to, hubAt)) to++;
      if (Math.min(to - from, limit.pairs) < FEWEST_FOR_A_TABLE) {
        for (let row = from; row < to; row++) yield this.single.route(row);
        continue;
      }
      const hub = this.probeHub(from, to);
      for (const rows of this.tablesOf(from, to)) yield hub.then((probed) => probed && this.byTable(rows, probed));
    }
  }

  private tablesOf(from: number, to: number): number[][] {
    const { pairs } = this;
    const { setup, limit } = this.shared;
    const [near, far]: [number[], number[]] = [[], []];
    for (let row = from, at = from * 4; row < to; row++, at += 4) {
      const squared = (pairs[at]! - pairs[at + 2]!) ** 2 + (pairs[at + 1]! - pairs[at + 3]!) ** 2;
      (squared > FAR_MICRODEGREES ** 2 ? far : near).push(row);
    }
    const requestsAreCheap = setup.endpoint.loopback && !setup.requestsPerSecond;
    const cut = (rows: number[], most: number): number[][] =>
      evenPieces(0, rows.length, Math.min(most, limit.pairs)).map((piece) => rows.slice(...piece));
    return [...cut(near, requestsAreCheap ? cheapestSize(near.length) : Infinity), ...cut(far, Infinity)];
  }

  /** Null when OSRM fails on the hub itself. Its rows `from .. to` are then owed, and count as one pair. */
  private async probeHub(from: number, to: number): Promise<Hub | null> {
    const { setup, client, hubs } = this.shared;
    const at = from * 4 + this.hubAt;
    const [x, y] = [this.pairs[at]!, this.pairs[at + 1]!];
    let hub = hubs.get(`${x},${y}`);
    if (!hub) {
      const nearest = await this.single.nearestRoad(at);
      if (nearest === null && (await this.single.route(from)) === Verdict.owed) {
        for (let row = from + 1; row < to; row++) this.single.write(row, Verdict.owed);
        return null;
      }
      hub = { nearest: nearest ?? Number.NaN, mainland: Number.NaN };
      if (hubs.size >= MOST_KNOWN_HUBS) hubs.clear();
      if (nearest !== null) hubs.set(`${x},${y}`, hub);
    }
    if (to - from >= FEWEST_FOR_LEAN_TABLES && !setup.allSnaps && Number.isNaN(hub.mainland)) {
      const reply = await client.send(mainlandQuery(x, y), this.sender, 1);
      if (reply.kind === "answer") hub.mainland = reply.answer.snap;
    }
    return hub;
  }

  private async byTable(rows: number[], hub: Hub, attempts?: number): Promise<void> {
    const { setup, client, limit } = this.shared;
    const size = rows.length;
    if (hub.mainland > hub.nearest) return this.byRoute(rows);
    const points = this.points(rows);
    const lean = hub.mainland === hub.nearest && areSurelyNearRoads(points, hub.nearest, setup.maxSnapMeters);
    const query = tableQuery(points, this.batch.inbound, !lean);
    if (size <= limit.pairs && query.text.length <= LONGEST_QUERY) {
      const reply = await client.send(query, this.sender, attempts);
      attempts = 1;
      if (reply.kind === "answer") {
        limit.answered(size);
        return this.single.routeAll(this.takeTable(reply.answer, rows, hub));
      }
      if (reply.kind === "fault") limit.dropped(size);
      else if (reply.code === "TooBig") limit.refused(size);
    }
    // Halving finds the server's limit, or the row that it cannot take. Each half has /route to fall back on.
    const halves = evenPieces(0, size, Math.ceil(size / 2)).map((half) => rows.slice(...half));
    const ask = (half: number[]): Promise<void> =>
      half.length > 1 ? this.byTable(half, hub, attempts) : this.byRoute(half);
    // The first half teaches the limit to the second. Small ones go together, since each bad pair has its pauses.
    if (size < FEWEST_TO_LEARN_FROM) await Promise.all(halves.map(ask));
    else for (const half of halves) await ask(half);
  }

  private async byRoute(rows: number[]): Promise<void> {
    await this.single.routeAll(rows);
    if (this.single.answers.verdicts[rows[0]!] === Verdict.owed) this.shared.limit.foundBadPair();
  }

  /** The hub, then the spokes of these rows. */
  private points(rows: number[]): Int32Array {
    const { pairs, hubAt } = this;
    const points = new Int32Array(2 * (rows.length + 1));
    points.set(pairs.subarray(rows[0]! * 4 + hubAt, rows[0]! * 4 + hubAt + 2));
    for (let i = 2; i < points.length; i++) points[i] = pairs[rows[(i >> 1) - 1]! * 4 + 2 - hubAt + (i & 1)]!;
    return points;
  }

  /** Writes the cells that can be trusted, and returns the other rows. */
  private takeTable({ distances, durations, snaps }: Table, rows: number[], hub: Hub): number[] {
    // A table moves a hub off its road island; /route leaves it there for the spokes on the same island.
    if (snaps[0]! > hub.nearest) hub.mainland = snaps[0]!;
    if ((snaps[0] ?? hub.mainland) !== hub.nearest) return rows;
    const untrusted: number[] = [];
    for (let cell = 1; cell < distances.length; cell++) {
      const row = rows[cell - 1]!;
      const distance = distances[cell] ?? 0;
      const duration = durations[cell] ?? 0;
      const snap = snaps[cell] ?? Number.NaN;
      const far = Math.max(hub.nearest, snap) > this.shared.setup.maxSnapMeters;
      if (!(far || isTrustedCell(distance, duration, Math.min(hub.nearest, snap)))) untrusted.push(row);
      else if (this.batch.inbound) this.single.write(row, Verdict.routed, snap, hub.nearest, distance, duration);
      else this.single.write(row, Verdict.routed, hub.nearest, snap, distance, duration);
    }
    return untrusted;
  }
}

/**
 * Each table searches from the hub anew, which favours large ones. But OSRM checks every node that it visits against every
 * point of the table, and the fewer spokes a hub has, the more nodes lie between them.
 */
function cheapestSize(spokes: number): number {
  return Math.max(MOST_NOT_WORTH_CUTTING, Math.ceil(6 * Math.sqrt(spokes)));
}
