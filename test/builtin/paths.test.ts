import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { connectedSegments, Graph, Streets } from "../../src/engines/builtin/graph.ts";
import { seededRandom } from "../../src/engines/builtin/random.ts";
import { Search } from "../../src/engines/builtin/shortest-paths.ts";
import { Snapper } from "../../src/engines/builtin/snap.ts";
import { generateTown, TOWN } from "../../src/engines/builtin/town.ts";

const NODES = 9;
const node = fc.nat(NODES - 1);
const segments = fc.array(fc.tuple(node, node, fc.integer({ min: 5, max: 90 }), fc.boolean()), {
  minLength: 1,
  maxLength: 16,
  size: "max",
});

function build(list: [number, number, number, boolean][]) {
  const streets = new Streets();
  const random = seededRandom(3);
  for (let i = 0; i < NODES; i++) streets.addNode([random() / 100, random() / 100]);
  for (const segment of list) streets.addSegment(...segment);
  return streets;
}

/** Floyd and Warshall's quickest times between all nodes. */
function allSeconds({ nodes, streets, seconds }: Graph) {
  const all = [...Array(nodes).keys()];
  const best = all.map((a) => all.map((b) => (a === b ? 0 : Number.POSITIVE_INFINITY)));
  for (const [segment, a] of streets.from.entries()) {
    const b = streets.to[segment];
    best[a][b] = Math.min(best[a][b], seconds[segment]);
    if (!streets.oneWay[segment]) best[b][a] = Math.min(best[b][a], seconds[segment]);
  }
  for (const via of all) {
    for (const a of all) for (const b of all) best[a][b] = Math.min(best[a][b], best[a][via] + best[via][b]);
  }
  return best;
}

test("a trip is the quickest there is, from any place on a road to any other", () => {
  const shares = [0, 0.25, 0.5, 0.75, 1];
  fc.assert(
    fc.property(segments, (list) => {
      // The same roads with a node at every place, so that the oracle needs no notion of a part of a segment.
      const cut = build([]);
      const coarse = new Graph(build(list));
      const pieces: number[] = [];
      const places = list.flatMap(([from, to, speed, oneWay], segment) => {
        const chain = [from, ...[1, 2, 3].map(() => cut.addNode([0, 0])), to];
        for (let i = 1; i < chain.length; i++) {
          cut.addSegment(chain[i - 1], chain[i], speed, oneWay);
          pieces.push(coarse.seconds[segment] / 4);
        }
        return chain.map((node, i) => ({ node, segment, share: shares[i], location: [0, 0] as const, meters: 0 }));
      });
      const fine = new Graph(cut);
      fine.seconds.set(pieces);
      const expected = allSeconds(fine);
      const search = new Search(coarse);
      const wrong = places.flatMap((from) =>
        places.filter((to) => {
          const seconds = search.trip(from, to)?.seconds ?? Number.POSITIVE_INFINITY;
          return Math.abs(seconds - expected[from.node][to.node]) > 1e-6;
        }),
      );
      expect(wrong).toEqual([]);
    }),
    { seed: 1, numRuns: 150 },
  );
});

test("trips begin only on roads that lead into a real network and back", () => {
  fc.assert(
    fc.property(segments, (list) => {
      // A ring of 250 nodes elsewhere makes 3 nodes the least that counts as a network.
      const streets = build(list);
      const reach = allSeconds(new Graph(streets));
      for (let i = 0; i < 250; i++)
        streets.addSegment(streets.addNode([1, i / 1e4]), NODES + ((i + 1) % 250), 30, true);
      const counts = (a: number) => reach[a].filter((there, b) => Number.isFinite(there + reach[b][a])).length >= 3;
      const expected = [...streets.from.keys()].filter((i) => !list[i] || (counts(list[i][0]) && counts(list[i][1])));
      expect([...connectedSegments(new Graph(streets))]).toEqual(expected);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("a point snaps to the nearest road of all", () => {
  const town = generateTown();
  const all = Uint32Array.from(town.from.keys());
  const snapper = new Snapper(town, all);
  const singles = Array.from(all, (segment) => new Snapper(town, Uint32Array.of(segment)));
  const random = seededRandom(5);
  for (let i = 0; i < 40; i++) {
    const point = [TOWN.west - 0.03 + random() * 0.17, TOWN.south - 0.01 + random() * 0.14] as const;
    const nearest = Math.min(...singles.map((single) => single.snap(point).meters));
    expect(snapper.snap(point).meters).toBeCloseTo(nearest, 1);
  }
});
