import FlatQueue from "flatqueue";
import type { Graph } from "./graph.ts";
import type { Snap } from "./snap.ts";

export interface Trip {
  meters: number;
  seconds: number;
}

/**
 * Dijkstra's search for the quickest trip. The search pauses at a destination and resumes for the next one from the
 * same origin. So a table costs one search per origin, and an answer never depends on what else was asked.
 */
export class Search {
  private readonly queue = new FlatQueue<number>();
  private readonly seconds: Float64Array;
  private readonly meters: Float64Array;
  private touched: number[] = [];
  private origin: Snap | null = null;

  constructor(private readonly graph: Graph) {
    this.seconds = new Float64Array(graph.nodes).fill(Number.POSITIVE_INFINITY);
    this.meters = new Float64Array(graph.nodes);
  }

  /** Returns the quickest trip, or null if no road leads to the destination. */
  trip(origin: Snap, destination: Snap): Trip | null {
    if (origin.segment !== this.origin?.segment || origin.share !== this.origin.share) this.startAt(origin);
    const { segment, share } = destination;
    const { from, to, oneWay } = this.graph.streets;
    const ahead = share - origin.share;
    const trips: Trip[] = [];
    if (segment === origin.segment && (ahead >= 0 || !oneWay[segment])) {
      trips.push(this.along(segment, Math.abs(ahead)));
    }
    trips.push(this.through(from[segment]!, this.along(segment, share)));
    if (!oneWay[segment] || share === 1) trips.push(this.through(to[segment]!, this.along(segment, 1 - share)));
    const quickest = trips.reduce((best, trip) => (trip.seconds < best.seconds ? trip : best));
    return Number.isFinite(quickest.seconds) ? quickest : null;
  }

  private startAt(origin: Snap): void {
    for (const node of this.touched) this.seconds[node] = Number.POSITIVE_INFINITY;
    this.touched = [];
    this.queue.clear();
    this.origin = origin;
    const { segment, share } = origin;
    const { from, to, oneWay } = this.graph.streets;
    const [forth, back] = [this.along(segment, 1 - share), this.along(segment, share)];
    this.reach(to[segment]!, forth.seconds, forth.meters);
    if (!oneWay[segment] || share === 0) this.reach(from[segment]!, back.seconds, back.meters);
  }

  private along(segment: number, share: number): Trip {
    return { meters: this.graph.meters[segment]! * share, seconds: this.graph.seconds[segment]! * share };
  }

  private through(node: number, rest: Trip): Trip {
    this.settle(node);
    return { meters: this.meters[node]! + rest.meters, seconds: this.seconds[node]! + rest.seconds };
  }

  private settle(goal: number): void {
    const { graph, queue, seconds, meters } = this;
    while (queue.length > 0 && queue.peekValue()! < seconds[goal]!) {
      const queuedAt = queue.peekValue()!;
      const node = queue.pop()!;
      if (queuedAt > seconds[node]!) continue;
      for (let arc = graph.firstArc[node]!; arc < graph.firstArc[node + 1]!; arc++) {
        const segment = graph.arcSegment[arc]!;
        this.reach(graph.arcHead[arc]!, queuedAt + graph.seconds[segment]!, meters[node]! + graph.meters[segment]!);
      }
    }
  }

  private reach(node: number, seconds: number, meters: number): void {
    if (seconds >= this.seconds[node]!) return;
    if (this.seconds[node] === Number.POSITIVE_INFINITY) this.touched.push(node);
    this.seconds[node] = seconds;
    this.meters[node] = meters;
    this.queue.push(node, seconds);
  }
}
