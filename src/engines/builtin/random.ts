/** Returns a generator of numbers from 0 up to 1 that depend only on the seed. */
export function seededRandom(seed: number): () => number {
  let drawn = 0;
  return () => Bun.hash.xxHash32(String(drawn++), seed) / 2 ** 32;
}
