import { Stopped } from "../../core/errors.ts";
import { type Answers, takePairs } from "../../core/rows.ts";
import { diagnose, findLostSigns } from "../../routing/diagnose.ts";
import { VehiclesDown } from "../../routing/fleet.ts";
import { addTraffic, type Routed, type Router } from "../../routing/router.ts";
import type { Session, Writer } from "../../runs/session.ts";
import type { Stage } from "../../runs/tally.ts";
import type { Entry, Store } from "../../store/store.ts";
import type { Block } from "../../tables/tables.ts";

/** What a run needs for routing, in addition to its session. */
export interface Routing {
  input: Store;
  router: BlockRouter;
  /** Fills in the pending answers that a backfill's shards have for these rows of a file. */
  fillAnswers?(file: Entry, firstRow: number, answers: Answers): Promise<void>;
}

export type Night = Writer & Routing;

/** Wraps the router for a run: waits once until it is ready, counts its traffic, and stops using it after a failure. */
export class BlockRouter {
  hasFailed = false;
  private usable: Promise<boolean> | undefined;

  constructor(
    private readonly router: Router,
    private readonly session: Pick<Session, "tally" | "log" | "stop">,
    private readonly onAnswers: () => void = () => {},
  ) {}

  /** Returns a BlockRouter that uses `wrap(router)`. */
  through(wrap: (router: Router) => Router): BlockRouter {
    return new BlockRouter(wrap(this.router), this.session, this.onAnswers);
  }

  async isUsable(): Promise<boolean> {
    const { tally, log, stop } = this.session;
    this.usable ??= tally.attempt(async () => {
      tally.map = await tally.timed("ready", {}, () => this.router.ready(stop));
      const { version, vehicles } = tally.map;
      if (!vehicles) log.info(`The router is ready${version ? `, with map ${version}` : ""}.`);
    });
    this.hasFailed ||= !(await this.usable);
    return !this.hasFailed;
  }

  /** Routes some rows of a block. `onProgress` is called with the share of them that is answered. */
  route(block: Block, rows: Uint32Array, about: Stage["extras"], onProgress: (share: number) => void): Promise<Routed> {
    const { tally, stop } = this.session;
    return tally.timed("route", { ...about, rows: rows.length }, async (stage) => {
      const routed = await this.router.route(takePairs(block.coordinates, rows), {
        signal: stop,
        onProgress: (pairs) => {
          if (pairs > 0) this.onAnswers();
          onProgress(pairs / rows.length);
        },
      });
      addTraffic(tally.traffic, routed.traffic);
      Object.assign(stage.extras, routed.traffic);
      stage.error = routed.unfinished;
      tally.map = routed.map ?? tally.map;
      const canGoOn = routed.unfinished instanceof Stopped || routed.unfinished instanceof VehiclesDown;
      if (routed.unfinished && !canGoOn) this.hasFailed = true;
      return routed;
    });
  }

  diagnose(block: Block, answers: Answers): Promise<string | null> {
    return diagnose(block.coordinates, answers, this.router, this.session.stop);
  }

  findLostSigns(block: Block, answers: Answers, rows: Iterable<number>): Promise<string | null> {
    return findLostSigns(block.coordinates, answers, rows, this.router, this.session.stop);
  }
}
