// Loaded before every test: nothing that a test starts may find real credentials or leave the machine.
import { afterAll } from "bun:test";
import { cleanUp, scratch } from "./scratch.ts";

for (const name of Object.keys(process.env)) {
  if (/^(AWS_|OSRM_DISTANCE_|(HTTPS?|ALL)_PROXY$)/i.test(name)) delete process.env[name];
}
Object.assign(process.env, {
  AWS_ACCESS_KEY_ID: "dummy-key",
  AWS_SECRET_ACCESS_KEY: "dummy-secret",
  AWS_REGION: "us-west-2",
  AWS_ENDPOINT_URL: "http://127.0.0.1:9",
  AWS_CONFIG_FILE: "/dev/null",
  AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
  AWS_EC2_METADATA_DISABLED: "true",
  CHECKPOINT_DISABLE: "1",
  MINIO_UPDATE: "off",
  // These folders are removed after each file, and the executable makes them again.
  XDG_STATE_HOME: scratch(),
  XDG_DATA_HOME: scratch(),
});

// Most runs in the tests are too short to repay the JIT's work, so the executable compiles only its hottest code.
// install/release.test.ts runs it with the usual thresholds.
Object.assign(process.env, {
  BUN_JSC_thresholdForJITAfterWarmUp: "3000",
  BUN_JSC_thresholdForOptimizeAfterWarmUp: "20000",
  BUN_JSC_thresholdForOptimizeSoon: "20000",
  BUN_JSC_thresholdForBBQOptimizeAfterWarmUp: "3000",
});

afterAll(cleanUp, 60_000);
