import { Stopped } from "../core/errors.ts";

/** A signal is obeyed within 20 s: this long to save and publish, then a few seconds for the log, then the end. */
const ABANDON_AFTER_MS = 12_000;
const EXIT_AFTER_MS = 19_000;

export function watchSignals(): { stop: AbortSignal; abandon: AbortSignal } {
  const stop = new AbortController();
  const abandon = new AbortController();
  // A hang-up is heard only on a terminal: listening for it would undo nohup.
  for (const signal of ["SIGTERM", "SIGINT", ...(process.stderr.isTTY ? ["SIGHUP"] : [])]) {
    process.on(signal, () => {
      if (stop.signal.aborted) return;
      stop.abort(new Stopped(`Stopped by ${signal}.`, "interrupted"));
      const late = new Stopped(`Gave up waiting ${ABANDON_AFTER_MS / 1000} s after ${signal}.`, "interrupted");
      setTimeout(() => abandon.abort(late), ABANDON_AFTER_MS);
      setTimeout(() => process.exit(6), EXIT_AFTER_MS);
    });
  }
  return { stop: stop.signal, abandon: abandon.signal };
}
