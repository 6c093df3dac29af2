/** Random choices that follow from a seed. */
export class Chance {
  private draws = 0;

  constructor(private readonly seed: number) {}

  /** A whole number from 0 up to `limit`. */
  below(limit: number) {
    return Bun.hash.xxHash32(`${this.seed}/${this.draws++}`) % limit;
  }

  oneIn(times: number) {
    return this.below(times) === 0;
  }

  pick<T>(items: readonly T[]) {
    return items[this.below(items.length)];
  }
}
