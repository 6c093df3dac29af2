// Answers one batch of pairs, and decides when a cell of /table can stand in for /route.
import { unlessAborted } from "../core/clock.ts";
import { type Pairs, Verdict } from "../core/rows.ts";
import type { Client, ClientPolicy, Sender } from "./client.ts";
import type { Point } from "./doors.ts";
import type { Islands } from "./islands.ts";
import { evenPieces, pointAt, samePoint } from "./pair-order.ts";
import { PairRouter } from "./pair-router.ts";
import { mainlandQuery, type Route, type Table, tableQuery } from "./queries.ts";
import type { MapVersion } from "./router.ts";
import type { TableLimit } from "./table-limit.ts";

/** A hub with fewer pairs than this gets no table, which would cost its own request and an island probe. */
const FEWEST_FOR_A_TABLE = 3;
/** A table up to this size is not split, because the extra requests would cost more than the searching saves. */
const MOST_NOT_WORTH_CUTTING = 70;
/** A hub with this many pairs gets a second probe, which lets its tables leave out the waypoints. */
const FEWEST_FOR_LEAN_TABLES = 500;
/**
 * Spokes further than this, about 25 km, go into separate tables, because a table searches as far as its farthest
 * point.
 */
const FAR_MICRODEGREES = 250_000;
/** The longest query that is sent. OSRM resets the connection if the URL and headers exceed 25,024 bytes. */
const LONGEST_QUERY = 20_000;
const FEWEST_TO_LEARN_FROM = 32;
const MOST_KNOWN_HUBS = 100_000;
const HUBS_PER_SURVEY = 64;
/** The most pairs in one multi-point /route request. One pair without a route fails it, and more would save little. */
const PAIRS_PER_CHAIN = 32;
/**
 * A pair longer than this, about 4 km, is routed alone: in a chain, the leg to the next pair would cost more than a
 * request.
 */
const LONGEST_LEG_MICRODEGREES = 40_000;
/** A pair is routed alone if a road island is this near its hub, because a chain's answer could rarely be trusted. */
const USUAL_SNAP_METERS = 20;

const METERS_PER_MICRODEGREE = 0.1114;
/** OSRM finds the nearest road on a Mercator map, whose distortion stays within `MARGIN` up to `RANGE_METERS`. */
const MARGIN = 0.9;
const RANGE_METERS = 100_000;

export interface WorkerSetup extends ClientPolicy {
  method: "table" | "route";
  tableSize: number;
  /** The largest snapping distance that is accepted. Infinity accepts any. */
  maxSnapMeters: number;
  /** Whether every answer needs the snapping distances of its two ends. */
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

/** A hub's snapping distances in metres, as far as OSRM's replies have shown them. NaN means unknown. */
interface Hub {
  /** The distance to the nearest road, whether or not that lies on an island. */
  nearest: number;
  /** The distance to the road that tables move the hub to. */
  mainland: number;
  /** Whether a map tile has shown that every road island is further from the hub than its nearest road. */
  clear?: boolean;
}

/** The rows `from .. to`, which share their hub. */
type Stretch = [from: number, to: number];

/** For each row, the radius in metres around its hub that is free of road islands. */
type Clearances = Map<number, number>;

/** The state that all batches of a worker share. */
export interface Shared {
  setup: WorkerSetup;
  client: Client;
  limit: TableLimit;
  islands: Islands;
  hubs: Map<string, Hub>;
  /** The doors that a range tries for each hub. */
  doors: Map<string, Point[]>;
}

/** Answers the pairs of one batch: by /table where that can be trusted, and elsewhere by /route, in chains or alone. */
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

  /** Routes the batch. Throws as soon as the sender is stopped, which a failing request also causes. */
  async run(): Promise<void> {
    const { signal, stop } = this.sender;
    const { lone, hubs } = this.split();
    const short = lone.filter((row) => !this.isLongerThan(row, LONGEST_LEG_MICRODEGREES));
    const [clearances] = await unlessAborted(Promise.all([this.clearancesOf(short), this.survey(hubs)]), signal);
    const started: Promise<unknown>[] = [];
    for (const steps of [this.tables(hubs), this.routes(lone, clearances)]) {
      for (const step of steps) {
        started.push(step.catch(stop));
        const backlog = this.shared.client.backlog();
        if (backlog) await unlessAborted(backlog, signal);
        signal.throwIfAborted();
      }
    }
    await unlessAborted(Promise.all(started), signal);
    signal.throwIfAborted();
  }

  /** Splits the batch into the hubs with enough pairs for a table, and the remaining rows. */
  private split(): { hubs: Stretch[]; lone: number[] } {
    const { pairs, hubAt } = this;
    const { setup, limit } = this.shared;
    const [hubs, lone]: [Stretch[], number[]] = [[], []];
    const count = pairs.length / 4;
    for (let from = 0, to = 1; from < count; from = to++) {
      while (setup.method === "table" && to < count && samePoint(pairs, from, to, hubAt)) to++;
      if (Math.min(to - from, limit.pairs) >= FEWEST_FOR_A_TABLE) hubs.push([from, to]);
      else for (let row = from; row < to; row++) lone.push(row);
    }
    return { hubs, lone };
  }

  /** A generator that starts the next /table request each time it is advanced. */
  private *tables(hubs: Stretch[]): Generator<Promise<unknown>> {
    for (const [from, to] of hubs) {
      const hub = this.probeHub(from, to);
      for (const rows of this.tablesOf(from, to)) yield hub.then((probed) => probed && this.byTable(rows, probed));
    }
  }

  /** A generator that starts the next /route request, for a chain or a single pair, each time it is advanced. */
  private *routes(rows: number[], clearances: Clearances): Generator<Promise<unknown>> {
    const { findings, hubAt } = this;
    const fitsAChain = (row: number): boolean => (clearances.get(row) ?? 0) > USUAL_SNAP_METERS;
    const isTrusted = (row: number, { snaps }: Route): boolean => snaps[hubAt / 2]! < clearances.get(row)!;
    for (const chain of this.chainsOf(rows.filter(fitsAChain))) yield findings.chain(chain, isTrusted);
    for (const row of rows) if (!fitsAChain(row)) yield findings.route(row);
  }

  private chainsOf(rows: number[]): number[][] {
    return cut(rows, Math.min(PAIRS_PER_CHAIN, this.shared.limit.pairs));
  }

  private tablesOf(from: number, to: number): number[][] {
    const { setup, limit } = this.shared;
    const [near, far]: [number[], number[]] = [[], []];
    for (let row = from; row < to; row++) (this.isLongerThan(row, FAR_MICRODEGREES) ? far : near).push(row);
    const requestsAreCheap = setup.endpoint.loopback && !setup.requestsPerSecond;
    const most = Math.min(requestsAreCheap ? cheapestSize(near.length) : Infinity, limit.pairs);
    return [...cut(near, most), ...cut(far, limit.pairs)];
  }

  private readonly hubOf = (row: number): Point => pointAt(this.pairs, row * 4 + this.hubAt);

  private isLongerThan(row: number, microdegrees: number): boolean {
    const { pairs } = this;
    const at = row * 4;
    return (pairs[at]! - pairs[at + 2]!) ** 2 + (pairs[at + 1]! - pairs[at + 3]!) ** 2 > microdegrees ** 2;
  }

  /** Looks for islands around the hub of each row. */
  private async clearancesOf(rows: number[]): Promise<Clearances> {
    const { setup, islands } = this.shared;
    const points = setup.method === "table" ? rows.map((row) => this.hubOf(row)) : [];
    const meters = await islands.clearances(points, this.sender);
    return new Map(rows.map((row, i) => [row, meters[i] ?? 0]));
  }

  /**
   * Measures the snapping distances of many new hubs per request. A hub that is clear of islands then needs no probe.
   */
  private async survey(stretches: Stretch[]): Promise<void> {
    const { client, hubs, limit } = this.shared;
    const unknown = stretches.map(([from]) => from).filter((row) => !hubs.has(`${this.hubOf(row)}`));
    const clearances = await this.clearancesOf(unknown);
    const measure = async (rows: number[]): Promise<void> => {
      const reply = await client.send(mainlandQuery(rows.map(this.hubOf)), this.sender, 1);
      if (reply.kind !== "answer") return;
      for (const [i, row] of rows.entries()) {
        const nearest = reply.answer[i]!;
        if (nearest < clearances.get(row)!) this.keep(this.hubOf(row), { nearest, mainland: Number.NaN, clear: true });
      }
    };
    const likely = unknown.filter((row) => clearances.get(row)! > 0);
    await Promise.all(cut(likely, Math.min(HUBS_PER_SURVEY, limit.pairs)).map(measure));
  }

  private keep(point: Point, hub: Hub): void {
    const { hubs } = this.shared;
    if (hubs.size >= MOST_KNOWN_HUBS) hubs.clear();
    hubs.set(`${point}`, hub);
  }

  /**
   * Finds the hub's distances from the road. If OSRM fails on the hub itself, this returns null and marks the rows
   * `from .. to` as owed. They count as one owed pair.
   */
  private async probeHub(from: number, to: number): Promise<Hub | null> {
    const { setup, client, hubs } = this.shared;
    const point = this.hubOf(from);
    let hub = hubs.get(`${point}`);
    if (!hub) {
      const nearest = await this.findings.nearestRoad(from * 4 + this.hubAt);
      if (nearest === null && (await this.findings.route(from)) === Verdict.owed) {
        for (let row = from + 1; row < to; row++) this.findings.write(row, Verdict.owed);
        return null;
      }
      hub = { nearest: nearest ?? Number.NaN, mainland: Number.NaN };
      if (nearest !== null) this.keep(point, hub);
    }
    if (to - from >= FEWEST_FOR_LEAN_TABLES && !setup.allSnaps && Number.isNaN(hub.mainland)) {
      const reply = await client.send(mainlandQuery([point]), this.sender, 1);
      if (reply.kind === "answer") hub.mainland = reply.answer[0]!;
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
        // A table moves a hub off its road island; /route leaves it there for the spokes on the same island.
        const [hubSnap = hub.nearest] = reply.answer.snaps;
        if (hubSnap > hub.nearest) hub.mainland = hubSnap;
        if (hubSnap !== hub.nearest) return this.findings.routeAll(rows);
        const left = this.takeTable(reply.answer, rows, hubSnap);
        if (!hub.clear) return this.findings.routeAll(left);
        for (const chain of this.chainsOf(left)) await this.findings.chain(chain, () => true);
        return;
      }
      if (reply.kind === "fault") limit.dropped(size);
      else if (reply.code === "TooBig") limit.refused(size);
    }
    // Split a failed table in half, to find the server's size limit or the bad row. A single row falls back to /route.
    const halves = cut(rows, Math.ceil(size / 2));
    const ask = (half: number[]): Promise<void> =>
      half.length > 1 ? this.byTable(half, hub, attempts) : this.byRoute(half);
    // Large halves are sent one after the other, so that the second can use the limit that the first has found. Small
    // halves are sent together, because each bad pair pauses between its retries.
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

  /** Records the answers of the table cells that can be trusted, and returns the rows that need /route. */
  private takeTable({ distances, durations, snaps, spots }: Table, rows: number[], hubSnap: number): number[] {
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
      const far = Math.max(hubSnap, snap) > this.shared.setup.maxSnapMeters;
      if (!(far || isTrustedCell(distance, duration, Math.min(hubSnap, snap)))) untrusted.push(row);
      else if (this.batch.inbound) this.findings.write(row, Verdict.routed, snap, hubSnap, distance, duration);
      else this.findings.write(row, Verdict.routed, hubSnap, snap, distance, duration);
    }
    return untrusted;
  }
}

function cut(rows: number[], most: number): number[][] {
  return evenPieces(0, rows.length, most).map((piece) => rows.slice(...piece));
}

/**
 * Returns the cheapest table size for a hub. Large tables save searches from the hub, but OSRM checks every node that
 * it visits against every point of the table. With fewer spokes, more nodes lie between them.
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
  // From a point right on a junction, /route sometimes takes the first metres by another way than /table does.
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
