import { type Answers, toMicrodegrees, Verdict } from "../core/rows.ts";

/** Shard `index` of `count`, from 0. */
export interface Shard {
  index: number;
  count: number;
}

/** This many sampled rows place the boundary between two shards within a fraction of a percent. */
const SAMPLE_ROWS = 200_000;

/**
 * Returns a test for the rows of a block that belong to this shard. The rows are sorted by origin and cut into equal
 * ranges, so that an origin's orders stay together. The cuts depend only on the block, so all shards agree on them.
 */
export function shareOf(
  degrees: Float64Array,
  screened: Pick<Answers, "verdicts">,
  shard: Shard,
): (row: number) => boolean {
  const { verdicts } = screened;
  const places: number[] = [];
  for (let row = 0; row < verdicts.length; row += Math.ceil(verdicts.length / SAMPLE_ROWS)) {
    if (verdicts[row] === Verdict.pending) places.push(placeOf(degrees, row));
  }
  const sorted = Float64Array.from(places).sort();
  const cut = (index: number): number =>
    index === 0 ? Number.NEGATIVE_INFINITY : (sorted[Math.floor((sorted.length * index) / shard.count)] ?? Infinity);
  const [from, to] = [cut(shard.index), cut(shard.index + 1)];
  return (row) => {
    const place = placeOf(degrees, row);
    return place >= from && place < to;
  };
}

/** A row's sort key: the origin's longitude, then the destination's latitude, so that a large origin can be split. */
function placeOf(degrees: Float64Array, row: number): number {
  return toMicrodegrees(degrees[row * 4]!) + (degrees[row * 4 + 3]! + 90) / 181;
}
