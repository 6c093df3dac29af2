// The built-in router's map: its streets, the graph that is searched, and the parts of it that are connected.
import { straightLineMeters } from "../../core/geometry.ts";
import { rowsWhere } from "../../core/rows.ts";

const SURELY_A_NETWORK_NODES = 1000;
const LEAST_SHARE_OF_LARGEST = 0.01;

/** Longitude and latitude, in degrees. */
export type Point = readonly [number, number];

/**
 * Holds a road map as straight segments between numbered nodes. Each segment is one entry in the four segment arrays.
 */
export class Streets {
  readonly longitudes: number[] = [];
  readonly latitudes: number[] = [];
  readonly from: number[] = [];
  readonly to: number[] = [];
  /** The speed in km/h, from `from` to `to`. */
  readonly speeds: number[] = [];
  readonly oneWay: boolean[] = [];

  addNode([longitude, latitude]: Point): number {
    this.longitudes.push(longitude);
    return this.latitudes.push(latitude) - 1;
  }

  addSegment(from: number, to: number, speed: number, oneWay: boolean): void {
    this.from.push(from);
    this.to.push(to);
    this.speeds.push(speed);
    this.oneWay.push(oneWay);
  }

  point(node: number): Point {
    return [this.longitudes[node]!, this.latitudes[node]!];
  }
}

/** The road graph as adjacency arrays. The arcs that leave node `n` run from `firstArc[n]` up to `firstArc[n + 1]`. */
export class Graph {
  readonly nodes: number;
  readonly firstArc: Uint32Array;
  readonly arcHead: Uint32Array;
  readonly arcSegment: Uint32Array;
  /** The length of each segment. `seconds` is its travel time. */
  readonly meters: Float64Array;
  readonly seconds: Float64Array;

  constructor(readonly streets: Streets) {
    const { from, to, speeds } = streets;
    this.nodes = streets.longitudes.length;
    this.meters = Float64Array.from(from, (node, segment) =>
      straightLineMeters(...streets.point(node), ...streets.point(to[segment]!)),
    );
    this.seconds = this.meters.map((meters, segment) => (meters * 3.6) / speeds[segment]!);

    const first = new Uint32Array(this.nodes + 1);
    this.eachArc((tail) => first[tail + 1]!++);
    for (let node = 0; node < this.nodes; node++) first[node + 1]! += first[node]!;
    this.firstArc = first;
    this.arcHead = new Uint32Array(first[this.nodes]!);
    this.arcSegment = new Uint32Array(this.arcHead.length);
    const free = first.slice();
    this.eachArc((tail, head, segment) => {
      const arc = free[tail]!++;
      this.arcHead[arc] = head;
      this.arcSegment[arc] = segment;
    });
  }

  private eachArc(visit: (tail: number, head: number, segment: number) => void): void {
    const { from, to, oneWay } = this.streets;
    for (let segment = 0; segment < from.length; segment++) {
      visit(from[segment]!, to[segment]!, segment);
      if (!oneWay[segment]) visit(to[segment]!, from[segment]!, segment);
    }
  }
}

/**
 * Lists the segments that a trip may begin or end on. A real map has many unconnected scraps, such as a car park behind
 * a private drive or a one-way street that leaves the extract. They are left out, so that an address beside one still
 * gets a route.
 */
export function connectedSegments(graph: Graph): Uint32Array {
  const sizes = networkSizes(graph);
  const largest = sizes.reduce((a, b) => Math.max(a, b));
  const least = Math.min(SURELY_A_NETWORK_NODES, largest * LEAST_SHARE_OF_LARGEST);
  const { from, to } = graph.streets;
  return rowsWhere(from.length, (segment) => sizes[from[segment]!]! >= least && sizes[to[segment]!]! >= least);
}

/**
 * Counts, for each node, the nodes that it can reach and return from. This is Tarjan's algorithm, without recursion.
 */
function networkSizes({ nodes, firstArc, arcHead }: Graph): Uint32Array {
  const sizes = new Uint32Array(nodes);
  const order = new Uint32Array(nodes);
  const lowest = new Uint32Array(nodes);
  const nextArc = firstArc.slice();
  const unassigned: number[] = [];
  const path: number[] = [];
  let visited = 0;
  const enter = (node: number): void => {
    order[node] = lowest[node] = ++visited;
    unassigned.push(node);
    path.push(node);
  };
  for (let root = 0; root < nodes; root++) {
    if (order[root] === 0) enter(root);
    while (path.length > 0) {
      const node = path.at(-1)!;
      if (nextArc[node] === firstArc[node + 1]) {
        path.pop();
        if (lowest[node] !== order[node]) continue;
        const network = unassigned.splice(unassigned.lastIndexOf(node));
        for (const member of network) sizes[member] = network.length;
        continue;
      }
      // An arc to a new node is looked at twice: to enter it, and on the way back.
      const head = arcHead[nextArc[node]!]!;
      if (order[head] === 0) {
        enter(head);
        continue;
      }
      if (sizes[head] === 0) lowest[node] = Math.min(lowest[node]!, lowest[head]!);
      nextArc[node]!++;
    }
  }
  return sizes;
}
