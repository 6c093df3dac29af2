// Answers one batch of pairs with their ranges. The routes that a range tries are small batches of their own.
import { copyAnswer, emptyAnswers, type Pairs, Verdict } from "../core/rows.ts";
import { type Batch, BatchRouter, type Shared } from "./batch-router.ts";
import type { Sender } from "./client.ts";
import type { Point } from "./doors.ts";
import { evenPieces, pointAt, samePoint } from "./pair-order.ts";
import type { Findings, PairRouter } from "./pair-router.ts";
import { type Leg, RangeFinder } from "./range.ts";

/** A piece has at most this many rows. Its answers count only once it is complete, so a stopped run loses little. */
const ROWS_PER_PIECE = 1000;
/** A piece has about this many requests in flight. */
const REQUESTS_PER_PIECE = 4;
const MOST_KNOWN_HUBS = 100_000;

export class RangeRouter {
  readonly findings: Findings;
  private readonly finder: RangeFinder;
  private readonly hubAt: number;

  constructor(
    private readonly batch: Batch,
    private readonly shared: Shared,
    private readonly sender: Sender,
    pinMeters: number,
  ) {
    this.findings = { answers: emptyAnswers(batch.pairs.length / 4), answered: 0, owedCause: null, ends: new Map() };
    this.finder = new RangeFinder(pinMeters, (hub, spokes) => this.measure(hub, spokes));
    this.hubAt = batch.inbound ? 2 : 0;
  }

  async run(): Promise<void> {
    const waiting = this.pieces().values();
    const lane = async (): Promise<void> => {
      for (const [from, to] of waiting) await this.answer(from, to);
    };
    const lanes = Math.ceil(this.shared.setup.concurrency / REQUESTS_PER_PIECE);
    await Promise.all(Array.from({ length: lanes }, lane));
  }

  /** Cuts the batch into ranges of rows that share one hub. */
  private pieces(): [number, number][] {
    const { pairs } = this.batch;
    const pieces: [number, number][] = [];
    for (let from = 0, to = 1; from < pairs.length / 4; from = to++) {
      while (to < pairs.length / 4 && samePoint(pairs, from, to, this.hubAt)) to++;
      pieces.push(...evenPieces(from, to, ROWS_PER_PIECE));
    }
    return pieces;
  }

  private async answer(from: number, to: number): Promise<void> {
    const pairs = this.batch.pairs.subarray(from * 4, to * 4);
    const hub = pointAt(pairs, this.hubAt);
    const spokes = Array.from({ length: to - from }, (_, row) => pointAt(pairs, row * 4 + 2 - this.hubAt));
    const plain = await this.route(pairs);
    const { answers } = plain;
    const rows = [...spokes.keys()].filter((row) => answers.verdicts[row] === Verdict.routed);
    const legs = rows.map((row) => this.legOf(plain, row, hub, spokes[row]!));
    const doors = legs.length > 0 && (await this.doorsOf(hub));
    const ranges = doors ? await this.finder.rangesOf(legs, doors) : [];

    for (const [i, row] of rows.entries()) {
      const range = ranges[i];
      if (range) [answers.lows[row], answers.highs[row]] = [range.low, range.high];
      else answers.verdicts[row] = Verdict.owed;
      if (range && this.batch.withEnds) {
        const [low, high] = [range.shortest, range.longest].map((leg) => this.pairsOf(leg.hub, [leg.spoke]));
        this.findings.ends!.set(from + row, { low: low!, high: high! });
      }
    }
    for (const row of spokes.keys()) copyAnswer(answers, row, this.findings.answers, from + row);
    this.findings.answered += to - from;
  }

  private async doorsOf(hub: Point): Promise<Point[] | null> {
    const known = this.shared.doors;
    const key = `${hub},${this.batch.inbound}`;
    const doors = known.get(key) ?? (await this.finder.doorsOfHub(hub));
    if (known.size >= MOST_KNOWN_HUBS) known.clear();
    if (doors) known.set(key, doors);
    return doors;
  }

  private async measure(hub: Point, spokes: readonly Point[]): Promise<Leg[]> {
    const routed = await this.route(this.pairsOf(hub, spokes));
    return spokes.map((spoke, row) => this.legOf(routed, row, hub, spoke));
  }

  private pairsOf(hub: Point, spokes: readonly Point[]): Pairs {
    const pairs = new Int32Array(spokes.length * 4);
    for (const [row, spoke] of spokes.entries()) {
      pairs.set(hub, row * 4 + this.hubAt);
      pairs.set(spoke, row * 4 + 2 - this.hubAt);
    }
    return pairs;
  }

  private async route(pairs: Pairs): Promise<PairRouter> {
    const router = new BatchRouter({ ...this.batch, pairs }, this.shared, this.sender);
    await router.run();
    this.findings.owedCause ??= router.findings.owedCause;
    return router.findings;
  }

  private legOf({ answers, spots }: PairRouter, row: number, hub: Point, spoke: Point): Leg {
    const verdict = answers.verdicts[row];
    const routed = verdict === Verdict.routed;
    return {
      hub,
      spoke,
      meters: routed ? answers.distances[row]! : Number.NaN,
      spot: (routed && spots[row * 2 + (this.batch.inbound ? 0 : 1)]) || null,
      owed: verdict === Verdict.owed,
    };
  }
}
