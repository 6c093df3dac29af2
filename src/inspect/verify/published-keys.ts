// Finds published keys that an export tool had damaged. The release that wrote format 1 did not refuse them.
import { messageOf } from "../../core/errors.ts";
import { isMissingKey, type Keys, keyAt, keyCount, keysFrom } from "../../core/keys.ts";
import type { Warning } from "../../core/log.ts";
import type { Month } from "../../core/months.ts";
import { personal } from "../../core/personal.ts";
import { counted } from "../../core/words.ts";
import type { KeyIndex } from "../../keys/key-index.ts";
import { refuseRoundedKeys, withoutNullWords } from "../../tables/columns/damaged-keys.ts";

const WHOLE_NUMBER = /^-?(0|[1-9]\d*)(\.0)?$/;
const LONGEST_NULL_WORD = 12;
const [ZERO, NINE] = Buffer.from("09") as unknown as [number, number];

export class DamagedKeys {
  private rounded: string | undefined;
  private readonly nullWords = new Set<string>();
  private twins = 0;
  private twin = "";

  constructor(private readonly month: Month) {}

  observe(keys: Keys): void {
    try {
      refuseRoundedKeys(keys, `A published file of ${this.month}`);
    } catch (error) {
      this.rounded ??= messageOf(error);
    }
    for (let row = 0, count = keyCount(keys); row < count; row++) {
      // Skip keys that are long or end in a digit, so that almost no key has to be made into a string.
      const end = keys.offsets[row + 1]!;
      const last = keys.bytes[end - 1]!;
      if (isMissingKey(keys, row) || end - keys.offsets[row]! > LONGEST_NULL_WORD || (last >= ZERO && last <= NINE))
        continue;
      if (withoutNullWords(keyAt(keys, row)) === "") this.nullWords.add(keyAt(keys, row));
    }
  }

  /**
   * Returns the warnings. `isHeld` marks the keys in a source file, since a Parquet source may have a real key `NULL`.
   */
  warnings(isHeld: (keys: Keys) => ArrayLike<number>): Warning[] {
    const { month } = this;
    const quoted = (key: string): string => `"${personal(key)}"`;
    const held = isHeld(keysFrom([...this.nullWords]));
    const words = [...this.nullWords].filter((_, at) => !held[at]);
    const messages = {
      rounded_keys: this.rounded && `${this.rounded} Before that, take it back with retract.`,
      float_keys:
        this.twins > 0 &&
        `${month} has published ${counted(this.twins, "order")} twice, as in ${quoted(this.twin)} and ` +
          `${quoted(`${this.twin}.0`)}: a tool such as pandas turned whole numbers into floats. Take that file back ` +
          "with retract, and export it again with the key as text.",
      null_word_keys:
        words.length > 0 &&
        `${month} has published ${words.map(quoted).join(", ")} as keys, which an export writes where it has none. ` +
          "Remove them with forget.",
    };
    return Object.entries(messages).flatMap(([code, message]) => (message ? [{ code, message }] : []));
  }

  /**
   * Counts keys published as both `7` and `7.0`, but only if most keys are whole numbers. Otherwise they may be two
   * orders.
   */
  countTwins(keys: Keys, published: KeyIndex): void {
    const all = Array.from({ length: keyCount(keys) }, (_, row) => keyAt(keys, row));
    const texts = all.filter((text) => WHOLE_NUMBER.test(text));
    if (texts.length * 2 <= all.length) return;
    const wholes = texts.filter((text) => text.endsWith(".0")).map((text) => text.slice(0, -2));
    const { known } = published.sift(keysFrom(wholes));
    const found = wholes.filter((_, at) => known[at]);
    this.twins += found.length;
    this.twin ||= found[0] ?? "";
  }
}
