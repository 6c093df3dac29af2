// Answers one batch of pairs, and decides when a cell of /table can stand in for /route.
import { unlessAborted } from "../core/clock.ts";
import { type Pairs, Verdict } from "../core/rows.ts";
import type { Client, ClientPolicy, Sender } from "./client.ts";
import type { Point } from "./doors.ts";
import { evenPieces, samePoint } from "./pair-order.ts";
import { PairRouter } from "./pair-router.ts";
import { mainlandQuery, type Table, tableQuery } from "./queries.ts";
import type { MapVersion } from "./router.ts";

/** A table costs its own request and an island probe, so fewer pairs than this are cheaper one by one. */
const FEWEST_FOR_A_TABLE = 3;
/** Cutting a table this small costs more in requests than it saves in searching. */
const MOST_NOT_WORTH_CUTTING = 70;
/** From this many pairs, tables without waypoints repay the second probe that they need. */
const FEWEST_FOR_LEAN_TABLES = 500;
/**
 * This is about 25 km. A table searches as far as its farthest point, at a cost that grows with its number of points.
 */
const FAR_MICRODEGREES = 250_000;
/** OSRM hangs up when URL and headers pass 25,024 bytes, which looks like any other reset. */
const LONGEST_QUERY = 20_000;
const FEWEST_TO_LEARN_FROM = 32;
const MOST_KNOWN_HUBS = 100_000;

const METERS_PER_MICRODEGREE = 0.1114;
/** OSRM finds the nearest road on a Mercator map, which distorts by less than this margin over this range. */
const MARGIN = 0.9;
const RANGE_METERS = 100_000;

export interface WorkerSetup extends ClientPolicy {
  method: "table" | "route";
  tableSize: number;
  /** Infinity accepts any distance from a road. */
  maxSnapMeters: number;
  /** Whether every answer needs its distances from the road. */
  allSnaps: boolean;
  /** How far from its pin a door may lie, or null if no range is wanted. */
  pinMeters: number | null;
}

/** A batch holds a few thousand distinct pairs, in the plan's order. */
export interface Batch {
  pairs: Pairs;
  inbound: boolean;
  withEnds: boolean;
  mapVersion: MapVersion;
}

/** A hub's distances from the road, in metres, as far as replies have told them. NaN means unknown. */
interface Hub {
  /** The distance to the nearest road, whether or not that lies on an island. */
  nearest: number;
  /** The distance to the road that tables move the hub to. */
  mainland: number;
}

/** The state that all batches of a worker share. */
export interface Shared {
  setup: WorkerSetup;
  client: Client;
  limit: TableLimit;
  hubs: Map<string, Hub>;
  /** The doors that a range tries for each hub. */
  doors: Map<string, Point[]>;
}

/** Answers the pairs of one batch: by /table where that can be trusted, by /route elsewhere. */
export class BatchRouter {
  readonly findings: PairRouter;
  private readonly pairs: Pairs;
  private readonly hubAt: number;

  constructor(
    private readonly batch: Batch,
    private readonly shared: Shared,
    private readonly sender: Sender,
  ) {
    this.pairs = batch.pairs;
    this.hubAt = batch.inbound ? 2 : 0;
    this.findings = new PairRouter(batch.pairs, shared.setup, shared.client, sender);
  }

  /** Throws as soon as the sender is stopped, or a step fails and thereby stops it. */
  async run(): Promise<void> {
    const { signal, stop } = this.sender;
    const started: Promise<unknown>[] = [];
    for (const step of this.steps()) {
      started.push(step.catch(stop));
      const backlog = this.shared.client.backlog();
      if (backlog) await unlessAborted(backlog, signal);
      signal.throwIfAborted();
    }
    await unlessAborted(Promise.all(started), signal);
    signal.throwIfAborted();
  }

  /** Starts the next table or route each time that it is advanced. */
  private *steps(): Generator<Promise<unknown>> {
    const { pairs, hubAt } = this;
    const { setup, limit } = this.shared;
    const count = pairs.length / 4;
    for (let from = 0, to = 1; from < count; from = to++) {
      while (setup.method === "table" && to < count && samePoint(pairs, from, to, hubAt)) to++;
      if (Math.min(to - from, limit.pairs) < FEWEST_FOR_A_TABLE) {
        for (let row = from; row < to; row++) yield this.findings.route(row);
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

  /**
   * Finds the hub's distances from the road. If OSRM fails on the hub itself, this returns null and marks the rows
   * `from .. to` as owed. They count as one owed pair.
   */
  private async probeHub(from: number, to: number): Promise<Hub | null> {
    const { setup, client, hubs } = this.shared;
    const at = from * 4 + this.hubAt;
    const [x, y] = [this.pairs[at]!, this.pairs[at + 1]!];
    let hub = hubs.get(`${x},${y}`);
    if (!hub) {
      const nearest = await this.findings.nearestRoad(at);
      if (nearest === null && (await this.findings.route(from)) === Verdict.owed) {
        for (let row = from + 1; row < to; row++) this.findings.write(row, Verdict.owed);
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
        return this.findings.routeAll(this.takeTable(reply.answer, rows, hub));
      }
      if (reply.kind === "fault") limit.dropped(size);
      else if (reply.code === "TooBig") limit.refused(size);
    }
    // Halving finds the server's limit, or the row that it cannot take. Each half has /route to fall back on.
    const halves = evenPieces(0, size, Math.ceil(size / 2)).map((half) => rows.slice(...half));
    const ask = (half: number[]): Promise<void> =>
      half.length > 1 ? this.byTable(half, hub, attempts) : this.byRoute(half);
    // Large halves go in turn, so that the second can use the limit that the first has found. Small halves go together,
    // because each bad pair pauses between its retries.
    if (size < FEWEST_TO_LEARN_FROM) await Promise.all(halves.map(ask));
    else for (const half of halves) await ask(half);
  }

  private async byRoute(rows: number[]): Promise<void> {
    await this.findings.routeAll(rows);
    if (this.findings.answers.verdicts[rows[0]!] === Verdict.owed) this.shared.limit.foundBadPair();
  }

  /** Lists the hub's point, then the spokes of these rows. */
  private points(rows: number[]): Int32Array {
    const { pairs, hubAt } = this;
    const points = new Int32Array(2 * (rows.length + 1));
    points.set(pairs.subarray(rows[0]! * 4 + hubAt, rows[0]! * 4 + hubAt + 2));
    for (let i = 2; i < points.length; i++) points[i] = pairs[rows[(i >> 1) - 1]! * 4 + 2 - hubAt + (i & 1)]!;
    return points;
  }

  /** Writes the cells that can be trusted, and returns the other rows. */
  private takeTable({ distances, durations, snaps, spots }: Table, rows: number[], hub: Hub): number[] {
    // A table moves a hub off its road island; /route leaves it there for the spokes on the same island.
    if (snaps[0]! > hub.nearest) hub.mainland = snaps[0]!;
    if ((snaps[0] ?? hub.mainland) !== hub.nearest) return rows;
    const untrusted: number[] = [];
    if (this.shared.setup.pinMeters !== null) {
      const found = spots();
      for (const [i, row] of rows.entries())
        this.findings.spots[row * 2 + (this.batch.inbound ? 0 : 1)] = found[i + 1]!;
    }
    for (let cell = 1; cell < distances.length; cell++) {
      const row = rows[cell - 1]!;
      const distance = distances[cell] ?? 0;
      const duration = durations[cell] ?? 0;
      const snap = snaps[cell] ?? Number.NaN;
      const far = Math.max(hub.nearest, snap) > this.shared.setup.maxSnapMeters;
      if (!(far || isTrustedCell(distance, duration, Math.min(hub.nearest, snap)))) untrusted.push(row);
      else if (this.batch.inbound) this.findings.write(row, Verdict.routed, snap, hub.nearest, distance, duration);
      else this.findings.write(row, Verdict.routed, hub.nearest, snap, distance, duration);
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

/**
 * Says whether a cell can stand in for /route. `nearestSnap` is the smaller of the two ends' distances from their
 * roads, or NaN.
 */
function isTrustedCell(distance: number, duration: number, nearestSnap: number): boolean {
  // /table goes to zero or below when both ends share a segment, and can be null where /route finds a way.
  if (distance <= 0 || duration < 0) return false;
  // From a point right on a junction, /route sometimes takes the first metres another way.
  return duration >= 1 || nearestSnap >= 1;
}

/**
 * Says whether a table can do without its waypoints. No point is further from a road than the hub is, plus its own
 * distance from the hub. `points` begins with the hub.
 */
function areSurelyNearRoads(points: Int32Array, hubSnap: number, maxSnapMeters: number): boolean {
  if (maxSnapMeters === Number.POSITIVE_INFINITY) return true;
  const reach = (Math.min(maxSnapMeters, RANGE_METERS) * MARGIN - hubSnap) / METERS_PER_MICRODEGREE;
  for (let i = 2; i < points.length; i += 2) {
    if ((points[i]! - points[0]!) ** 2 + (points[i + 1]! - points[1]!) ** 2 > reach ** 2) return false;
  }
  return reach > 0;
}

/** Learns from the server's replies how large a table is worth sending. */
export class TableLimit {
  private largestAnswered = 0;
  private belowDropped = Number.POSITIVE_INFINITY;

  constructor(private belowRefused: number) {}

  /** A dropped table may have held a bad row, so it never lowers the limit below a size that has been answered. */
  get pairs(): number {
    return Math.min(this.belowRefused, Math.max(this.belowDropped, this.largestAnswered));
  }

  answered(pairs: number): void {
    this.largestAnswered = Math.max(this.largestAnswered, pairs);
  }

  refused(pairs: number): void {
    this.belowRefused = Math.min(this.belowRefused, Math.ceil(pairs / 2));
  }

  /** A pair that fails alone explains the dropped tables better than their size does. */
  foundBadPair(): void {
    this.belowDropped = Number.POSITIVE_INFINITY;
  }

  dropped(pairs: number): void {
    this.belowDropped = Math.min(this.belowDropped, Math.ceil(pairs / 2));
  }
}
