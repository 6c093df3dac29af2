import { publishLeftovers } from "../pipeline/night.ts";
import type { Command } from "./command.ts";
import { asWriter, monthFlag } from "./wiring.ts";

export const dedupe: Command<{ month?: string }> = {
  usage: "dedupe",
  summary: "only the publishing step: turn part-* into dedupe_*",
  flags: { "--month <YYYY-MM>": "that month alone, closed or not" },
  examples: ["dedupe --output s3://results/osrm_distance", "dedupe --config config/production.yaml --month 2025-11"],
  run(call) {
    const month = monthFlag(call.flags.month);
    return asWriter(call, "dedupe", (writer) => publishLeftovers(month, writer));
  },
};
