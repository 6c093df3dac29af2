// The product's entry points, as the commands call them. The model itself takes no rule from the product.
import { forgetKeys } from "../../../src/pipeline/edit/forget.ts";
import { Removal } from "../../../src/pipeline/edit/removal.ts";
import { retractFile } from "../../../src/pipeline/edit/retract.ts";
import { planNight } from "../../../src/pipeline/plan-night.ts";
import { listSources } from "../../../src/sources/source-files.ts";
import { readSnapshot } from "../../../src/state/snapshot.ts";

export { finishJob } from "../../../src/backfill/finish.ts";
export { Job } from "../../../src/backfill/job.ts";
export { runShard } from "../../../src/backfill/run-shard.ts";
export { vehiclesOf } from "../../../src/config/vehicles.ts";
export { explainKey } from "../../../src/inspect/explain/explain-key.ts";
export { verifyOutput } from "../../../src/inspect/verify/verify-output.ts";
export { publishLeftovers, runNight } from "../../../src/pipeline/night.ts";
export { BlockRouter } from "../../../src/pipeline/read/block-router.ts";
export { Fleet } from "../../../src/routing/fleet.ts";

/** Returns what the command reports. A session without a lease makes a dry run. */
export async function retract(path: string, session) {
  const removal = new Removal({ source_file: path });
  await retractFile(path, removal, session);
  return removal.describe();
}

/** Returns what the command reports. A session without a lease makes a dry run. */
export async function forget(keys: string[], session) {
  const removal = new Removal({ keys: keys.length });
  await forgetKeys(keys, removal, session);
  return { ...removal.describe(), not_found: [...removal.notFound] };
}

export async function plan(reader) {
  return planNight(await listSources(reader), await readSnapshot(reader.output, reader.today), null, reader);
}
