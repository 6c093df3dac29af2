import { ServiceError } from "../core/errors.ts";
import { type Answers, emptyAnswers, type Pairs, Verdict } from "../core/rows.ts";
import type { Client, Sender } from "./client.ts";
import type { Errand, WorkerSetup } from "./messages.ts";
import { evenPieces } from "./plan.ts";
import { type Route, routeQuery, type Table, tableQuery } from "./queries.ts";
import type { TableLimit } from "./table-limit.ts";

/** A table costs its own request and an island probe, so fewer pairs than this are cheaper one by one. */
const FEWEST_FOR_A_TABLE = 3;

/** Answers the pairs of one errand: by /table where that can be trusted, by /route elsewhere. */
export class Survey {
  /** An answer is final from the moment that it is written, so these can be taken at any time. */
  readonly answers: Answers;
  private readonly pairs: Pairs;
  private readonly hubAt: number;

  constructor(
    private readonly errand: Errand,
    private readonly setup: WorkerSetup,
    private readonly client: Client,
    private readonly limit: TableLimit,
    private readonly sender: Sender,
  ) {
    this.pairs = errand.pairs;
    this.hubAt = errand.inbound ? 2 : 0;
    this.answers = emptyAnswers(errand.pairs.length / 4);
  }

  /** Starts the next batch each time that it is advanced. */
  *batches(): Generator<Promise<unknown>> {
    const count = this.pairs.length / 4;
    for (let from = 0, to = 1; from < count; from = to++) {
      while (this.setup.method === "table" && to < count && this.shareHub(from, to)) to++;
      let probe: Promise<number> | undefined;
      const hubSnap = (): Promise<number> => (probe ??= this.nearestRoad(from * 4 + this.hubAt));
      for (const [start, end] of evenPieces(from, to, this.limit.pairs)) yield this.byTable(start, end, hubSnap);
    }
  }

  private shareHub(a: number, b: number): boolean {
    const { pairs, hubAt } = this;
    return pairs[a * 4 + hubAt] === pairs[b * 4 + hubAt] && pairs[a * 4 + hubAt + 1] === pairs[b * 4 + hubAt + 1];
  }

  private async byTable(from: number, to: number, hubSnap: () => Promise<number>, attempts?: number): Promise<unknown> {
    const size = to - from;
    if (size < FEWEST_FOR_A_TABLE) return Promise.all(evenPieces(from, to, 1).map(([row]) => this.byRoute(row)));

    if (size <= this.limit.pairs) {
      const query = tableQuery(this.points(from, to), this.errand.inbound);
      const [nearest, reply] = await Promise.all([hubSnap(), this.client.send(query, this.sender, attempts)]);
      if (reply.kind === "answer") {
        this.limit.answered(size);
        return Promise.all(this.takeTable(reply.answer, from, nearest).map((row) => this.byRoute(row)));
      }
      if (reply.kind === "fault") this.limit.dropped(size);
      else if (reply.code === "TooBig") this.limit.refused(size);
    }
    // Halving finds the server's limit, or the row that it cannot take. Each half has /route to fall back on.
    for (const [start, end] of evenPieces(from, to, Math.ceil(size / 2))) await this.byTable(start, end, hubSnap, 1);
    return undefined;
  }

  /** The hub, then the spokes of the rows `from .. to`. */
  private points(from: number, to: number): Int32Array {
    const { pairs, hubAt } = this;
    const points = new Int32Array(2 * (to - from + 1));
    points.set(pairs.subarray(from * 4 + hubAt, from * 4 + hubAt + 2));
    for (let i = 2, at = from * 4 + 2 - hubAt; i < points.length; i += 2, at += 4) {
      points[i] = pairs[at]!;
      points[i + 1] = pairs[at + 1]!;
    }
    return points;
  }

  /** Writes the cells that can be trusted, and returns the other rows. */
  private takeTable({ distances, durations, snaps }: Table, from: number, nearest: number): number[] {
    // A table moves a hub off its road island; /route leaves it there for the spokes on the same island.
    const onIsland = snaps[0] !== nearest;
    const [origin, destination] = this.errand.inbound ? [1, 0] : [0, 1];
    const doubtful: number[] = [];
    for (let cell = 1; cell < distances.length; cell++) {
      const row = from + cell - 1;
      const distance = distances[cell] ?? 0;
      const duration = durations[cell] ?? 0;
      const far = Math.max(snaps[0]!, snaps[cell]!) > this.setup.maxSnapMeters;
      // /table goes to zero or below when both ends share a segment, and can be null where /route finds a way.
      if (onIsland || (!far && (distance <= 0 || duration < 1))) doubtful.push(row);
      else this.write(row, Verdict.routed, snaps[cell * origin]!, snaps[cell * destination]!, distance, duration);
    }
    return doubtful;
  }

  private async byRoute(row: number): Promise<void> {
    const route = await this.route(this.pairs.subarray(row * 4, row * 4 + 4));
    if (typeof route === "object") {
      this.write(row, Verdict.routed, route.snaps[0]!, route.snaps[1]!, route.distance, route.duration);
    } else {
      // A refusal has no waypoints, yet far_from_road comes before no_route, and should say which end it is.
      const [origin, destination] = await Promise.all([this.nearestRoad(row * 4), this.nearestRoad(row * 4 + 2)]);
      this.write(row, route, origin, destination, 0, 0);
    }
  }

  /** Metres from the point at `pairs[at]` to the nearest road, on an island or not; NaN if OSRM finds none. */
  private async nearestRoad(at: number): Promise<number> {
    const [x, y] = [this.pairs[at]!, this.pairs[at + 1]!];
    const route = await this.route([x, y, x, y]);
    return typeof route === "object" ? route.snaps[0]! : Number.NaN;
  }

  /** The route, or the verdict that stands for OSRM's refusal. */
  private async route(points: ArrayLike<number>): Promise<Route | number> {
    const query = routeQuery(points);
    const reply = await this.client.send(query, this.sender);
    if (reply.kind === "answer") return reply.answer;
    if (reply.kind === "refusal" && reply.code === "NoRoute") return Verdict.no_route;
    if (reply.kind === "refusal" && reply.code === "NoSegment") return Verdict.far_from_road;
    throw new ServiceError(
      `OSRM at ${this.setup.endpoint.base} ${reply.problem} each time it was asked for the route ` +
        `${query.text.split("?")[0]}. Check its log, osrm.profile and any proxy in front of it.`,
    );
  }

  private write(
    row: number,
    verdict: number,
    origin: number,
    destination: number,
    metres: number,
    seconds: number,
  ): void {
    const { answers } = this;
    const far = origin > this.setup.maxSnapMeters || destination > this.setup.maxSnapMeters;
    answers.verdicts[row] = far ? Verdict.far_from_road : verdict;
    answers.distances[row] = far ? 0 : metres;
    answers.durations[row] = far ? 0 : seconds;
    answers.originSnaps[row] = origin;
    answers.destinationSnaps[row] = destination;
  }
}
