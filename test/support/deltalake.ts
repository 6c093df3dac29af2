// The real `deltalake` package, in a Python process that stays up because its imports take a second.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { available, ROOT } from "./needs.ts";

const PYTHON = process.env.DELTALAKE_PYTHON ?? join(ROOT, ".tools/deltalake/bin/python");

export const hasDeltalake = () =>
  available("deltalake (from micromamba, or in DELTALAKE_PYTHON)", existsSync(PYTHON), { essential: true });

const SERVER = `
import json, os, sys, traceback
import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

for line in sys.stdin:
    code, values = json.loads(line)
    scope = {"pa": pa, "DeltaTable": DeltaTable, "write_deltalake": write_deltalake, "result": None, **values}
    try:
        exec(code, scope)
        reply = {"result": scope["result"]}
    except BaseException:
        reply = {"error": traceback.format_exc()}
    print(json.dumps(reply, default=str), flush=True)
os._exit(0)
`;

/** The `storage_options` for a site of `newSite`. */
export const storageOptions = ({ env }) =>
  env.AWS_ENDPOINT_URL && {
    AWS_ENDPOINT_URL: env.AWS_ENDPOINT_URL,
    AWS_ACCESS_KEY_ID: process.env.AWS_ACCESS_KEY_ID,
    AWS_SECRET_ACCESS_KEY: process.env.AWS_SECRET_ACCESS_KEY,
    AWS_REGION: process.env.AWS_REGION,
    AWS_ALLOW_HTTP: "true",
  };

/** Take it with `using`, and await each call before the next. */
export function startDeltalake() {
  const child = Bun.spawn([PYTHON, "-c", SERVER], { env: process.env, stdin: "pipe", stderr: "inherit" });
  const chunks = child.stdout.pipeThrough(new TextDecoderStream()).getReader();

  /** Runs Python that sees `values`, `pa`, `DeltaTable` and `write_deltalake`. Returns what it assigns to `result`. */
  async function run(code: string, values = {}) {
    child.stdin.write(`${JSON.stringify([code, values])}\n`);
    await child.stdin.flush();
    let line = "";
    while (!line.endsWith("\n")) {
      const { value, done } = await chunks.read();
      if (done) throw new Error("Python has ended.");
      line += value;
    }
    const { result, error } = JSON.parse(line);
    if (error) throw new Error(error);
    return result;
  }

  return {
    run,
    /** The live rows of a table's newest version. Times and decimals come as text. */
    rows: (url: string, site = { env: {} }) =>
      run("result = DeltaTable(url, storage_options=options).to_pyarrow_table().to_pylist()", {
        url,
        options: storageOptions(site) ?? null,
      }),
    [Symbol.dispose]: () => child.kill(),
  };
}
