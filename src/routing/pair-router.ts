import { personal } from "../core/personal.ts";
import { type Answers, emptyAnswers, type Pairs, pickPairs, Verdict } from "../core/rows.ts";
import type { Client, Sender } from "./client.ts";
import { chainQuery, type Route, routeQuery, type Spot } from "./queries.ts";
import type { RangeEnds } from "./router.ts";

const ROUTES_AT_A_TIME = 32;

/** The verdict for each code with which /route refuses a single pair because of the pair itself. */
const VERDICTS = new Map<string, number>([
  ["NoRoute", Verdict.no_route],
  ["NoSegment", Verdict.far_from_road],
  ["InvalidValue", Verdict.invalid_coordinate],
]);

/** The answers of a batch so far. */
export interface Findings {
  /** An answer is final once it is written, so the answers can be read at any time. */
  answers: Answers;
  answered: number;
  /** How OSRM failed on a pair that it always fails on, for the warning. */
  owedCause: string | null;
  ends?: Map<number, RangeEnds>;
}

/** Holds the answers of one batch, and asks for pairs by /route. */
export class PairRouter implements Findings {
  readonly answers: Answers;
  answered = 0;
  owedCause: string | null = null;
  /** Where each row's origin and destination snapped to, two per row. It is filled only for a range. */
  readonly spots: Spot[] = [];

  constructor(
    private readonly pairs: Pairs,
    private readonly setup: { maxSnapMeters: number; pinMeters: number | null },
    private readonly client: Client,
    private readonly sender: Sender,
  ) {
    this.answers = emptyAnswers(pairs.length / 4);
  }

  /** Routes the rows a few at a time, because a hub on a road island would otherwise queue thousands of requests. */
  async routeAll(rows: readonly number[]): Promise<void> {
    const waiting = rows.values();
    const lane = async (): Promise<void> => {
      for (const row of waiting) await this.route(row);
    };
    await Promise.all(rows.slice(0, ROUTES_AT_A_TIME).map(lane));
  }

  /**
   * Routes these rows in one multi-point request, which moves points off their road islands. A row is routed again
   * alone if its route fails `isTrusted`, or if the whole request fails.
   */
  async chain(rows: readonly number[], isTrusted: (row: number, route: Route) => boolean): Promise<void> {
    if (rows.length === 1) return this.routeAll(rows);
    const reply = await this.client.send(chainQuery(pickPairs(this.pairs, Uint32Array.from(rows))), this.sender, 1);
    const alone: number[] = [];
    for (const [i, row] of rows.entries()) {
      const route = reply.kind === "answer" && reply.answer[i];
      if (route && isTrusted(row, route)) this.take(row, route);
      else alone.push(row);
    }
    await this.routeAll(alone);
  }

  /** Writes the row's answer, and returns its verdict. */
  async route(row: number): Promise<number> {
    const route = await this.ask(this.pairs.subarray(row * 4, row * 4 + 4));
    if (typeof route === "object") return this.take(row, route);
    if (route !== Verdict.owed) {
      // After a refusal, ask for both snapping distances, because far_from_road takes precedence over no_route and
      // names the end. These replies also confirm the map's version, which a refusal lacks.
      const [origin, destination] = await Promise.all([this.nearestRoad(row * 4), this.nearestRoad(row * 4 + 2)]);
      if (origin !== null && destination !== null) return this.write(row, route, origin, destination);
    }
    this.client.budget.owe(this.owedCause!);
    return this.write(row, Verdict.owed);
  }

  /** Returns the metres from the point at `pairs[at]` to its nearest road: NaN if there is none, null if OSRM fails. */
  async nearestRoad(at: number): Promise<number | null> {
    const [x, y] = [this.pairs[at]!, this.pairs[at + 1]!];
    const route = await this.ask([x, y, x, y]);
    if (typeof route === "object") return route.snaps[0]!;
    return route === Verdict.owed ? null : Number.NaN;
  }

  /** Records a row's answer, and returns its verdict. `origin` and `destination` are the snapping distances. */
  write(row: number, verdict: number, origin = Number.NaN, destination = Number.NaN, metres = 0, seconds = 0): number {
    const { answers } = this;
    const far = origin > this.setup.maxSnapMeters || destination > this.setup.maxSnapMeters;
    this.answered++;
    answers.verdicts[row] = far ? Verdict.far_from_road : verdict;
    answers.distances[row] = far ? 0 : metres;
    answers.durations[row] = far ? 0 : seconds;
    answers.originSnaps[row] = origin;
    answers.destinationSnaps[row] = destination;
    return answers.verdicts[row];
  }

  private take(row: number, route: Route): number {
    if (this.setup.pinMeters !== null) [this.spots[row * 2] = null, this.spots[row * 2 + 1] = null] = route.spots();
    return this.write(row, Verdict.routed, route.snaps[0]!, route.snaps[1]!, route.distance, route.duration);
  }

  /** Asks /route for a pair. Returns the route, or the verdict for OSRM's refusal or failure. */
  private async ask(points: ArrayLike<number>): Promise<Route | number> {
    const query = routeQuery(points);
    const reply = await this.client.send(query, this.sender);
    if (reply.kind === "answer") return reply.answer;
    const verdict = reply.kind === "refusal" && VERDICTS.get(reply.code);
    if (verdict) return verdict;
    this.owedCause = `${reply.problem} each time it was asked for the route ${personal(query.text.split("?")[0]!)}`;
    return Verdict.owed;
  }
}
