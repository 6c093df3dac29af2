// Marks the keys and coordinates in a message. The person who runs the command may see them, but stored logs and state
// must not hold them, because `forget` could not erase them there.

// The marks are two Unicode noncharacters. They stay in a message that crosses a worker or is quoted in another.
const MARKS = /[\ufdd0\ufdd1]/g;
const MARKED = /\ufdd0[^\ufdd1]*\ufdd1?/g;

/** Marks a part of a message as personal data. */
export function personal(text: string): string {
  return `\ufdd0${shown(text)}\ufdd1`;
}

/** Returns the message with its personal data visible, for the terminal and `--json`. */
export function shown(text: string): string {
  return text.replace(MARKS, "");
}

/** Returns the message with its personal data withheld, for logs, reports and state. */
export function withheld(text: string): string {
  return text.replace(MARKED, "[withheld]");
}
