import type { Recorder } from "../pipeline/session.ts";
import { toJson } from "../state/document.ts";
import { runFolder } from "../state/layout.ts";
import type { Store } from "../store/store.ts";
import type { Call } from "./command.ts";

export function openRecorder(_call: Call<unknown>, output: Store, runId: string): Recorder {
  return {
    stage() {},
    block() {},
    async finish(summary) {
      await output.put(`${runFolder(runId)}summary.json`, toJson(summary)).catch(() => {});
      return null;
    },
  };
}
