// The two tags that keep an instance on. The scheduler and the instance both read them.
import type { Tag } from "@aws-sdk/client-ec2";

/** An operator sets this tag to keep the instance on. Its value is the reason. */
export const HOLD_TAG = "osrm-distance:hold";

/** The instance sets this tag while it has a hold file or a manual run, which the scheduler cannot see. */
export const BUSY_TAG = "osrm-distance:busy";

export type Busy = "hold file" | "manual run";

export function holdIn(tags: readonly Tag[] = []): string | null {
  const tag = tags.find(({ Key }) => Key === HOLD_TAG);
  if (!tag || tag.Value?.toLowerCase() === "false") return null;
  return `the tag ${HOLD_TAG}${tag.Value ? ` (${tag.Value})` : ""}`;
}

export function busyIn(tags: readonly Tag[] = []): Busy | null {
  const value = tags.find(({ Key }) => Key === BUSY_TAG)?.Value;
  return value === "hold file" || value === "manual run" ? value : null;
}
