// The Router for `input.vehicle`. It sends each pair to the router of its own vehicle.
import PQueue from "p-queue";
import type { Vehicle } from "../config/vehicles.ts";
import { Failure, messageOf, Stopped, statusOf, worstStatus } from "../core/errors.ts";
import type { Log } from "../core/log.ts";
import { copyAnswer, emptyAnswers, type MapInfo, type Pairs, pickPairs, rowsWhere } from "../core/rows.ts";
import { vehicleIn, withoutVehicles } from "../core/vehicles.ts";
import { addTraffic, fleetMap, noTraffic, type Routed, type RouteOptions, type Router } from "./router.ts";

/** A router, and the vehicles that share it. */
export interface Member {
  router: Router;
  vehicles: readonly Vehicle[];
}

/** The routers of some vehicles have failed, but the other vehicles' routers can still be used. */
export class VehiclesDown extends Failure {}

export class Fleet implements Router {
  private readonly maps: Record<string, string | null> = {};
  private readonly awaited = new Map<Member, Promise<void>>();
  /** The routers that have failed. They are not used again in this run. */
  private readonly failures = new Map<Member, Failure>();

  /** With `awaitsAll`, `ready` waits for every router. Otherwise a router is awaited only when a pair needs it. */
  constructor(
    private readonly members: readonly Member[],
    private readonly log: Log,
    private readonly awaitsAll = false,
  ) {}

  async ready(signal?: AbortSignal): Promise<MapInfo> {
    const failure = await this.withEach(this.awaitsAll ? this.members : [], signal, async () => {});
    if (failure) throw failure;
    return fleetMap(this.maps);
  }

  async route(pairs: Pairs, { signal, onProgress }: RouteOptions = {}): Promise<Routed> {
    const codes = new Uint16Array(pairs.length / 4).map((_, row) => vehicleIn(pairs, row));
    const needed = this.members.filter(({ vehicles }) => vehicles.some(({ code }) => codes.includes(code)));
    const [answers, traffic] = [emptyAnswers(codes.length), noTraffic()];
    let answered = 0;
    const unfinished = await this.withEach(needed, signal, async ({ router, vehicles }) => {
      const own = new Set(vehicles.map(({ code }) => code));
      const rows = rowsWhere(codes.length, (row) => own.has(codes[row]!));
      const options = { signal, onProgress: (count: number) => onProgress?.(answered + count) };
      const routed = await router.route(withoutVehicles(pickPairs(pairs, rows)), options);
      for (let i = 0; i < rows.length; i++) copyAnswer(routed.answers, i, answers, rows[i]!);
      addTraffic(traffic, routed.traffic);
      if (routed.unfinished) throw routed.unfinished;
      answered += rows.length;
    });
    return { answers, traffic, unfinished, map: fleetMap(this.maps) };
  }

  async close(): Promise<void> {
    await Promise.all(this.members.map(({ router }) => router.close()));
  }

  /**
   * Runs `work` for each member once its router is ready, and returns any failure. Members run one at a time, because
   * each can keep the machine busy and use all of `osrm.max_requests_per_second`.
   */
  private async withEach(
    members: readonly Member[],
    signal: AbortSignal | undefined,
    work: (member: Member) => Promise<void>,
  ): Promise<Failure | null> {
    const turns = new PQueue({ concurrency: 1 });
    let stopped: Failure | null = null;
    const attempt = async (member: Member): Promise<void> => {
      try {
        await this.awaited.getOrInsertComputed(member, () => this.awaitMap(member, signal));
        await turns.add(() => work(member));
      } catch (error) {
        if (error instanceof Stopped || (signal?.aborted && error === signal.reason)) stopped = error as Failure;
        else this.failures.set(member, failureOf(member.vehicles, error));
      }
    };
    await Promise.all(members.filter((member) => !this.failures.has(member)).map(attempt));
    const down = members.flatMap((member) => this.failures.get(member) ?? []);
    return down.length > 0 ? new VehiclesDown(down.map(messageOf).join(" "), worstStatus(down.map(statusOf))) : stopped;
  }

  private async awaitMap({ router, vehicles }: Member, signal?: AbortSignal): Promise<void> {
    const { version } = await router.ready(signal);
    for (const { name } of vehicles) this.maps[name] = version;
    this.log.info(`The router for ${namesOf(vehicles)} is ready${version ? `, with map ${version}` : ""}.`);
  }
}

/** Rewords the failure of a vehicle's router, so that it names that vehicle's settings under `osrm.vehicles`. */
export function failureOf(vehicles: readonly Pick<Vehicle, "name">[], error: unknown): Failure {
  const message = messageOf(error).replace(
    /\bosrm\.(url|profile|container)\b/g,
    `osrm.vehicles.${vehicles[0]!.name}.$1`,
  );
  return new Failure(`The router for ${namesOf(vehicles)} failed. ${message}`, statusOf(error), { cause: error });
}

function namesOf(vehicles: readonly Pick<Vehicle, "name">[]): string {
  return vehicles.map(({ name }) => name).join(" and ");
}
