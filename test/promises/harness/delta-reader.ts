// A reader of the output's Delta table, who looks at its newest version after every single change.
import { decode } from "./json-tables.ts";
import type { Stored } from "./memory-store.ts";
import { DELTA_LOG } from "./places.ts";
import type { Run } from "./run.ts";
import type { World } from "./world.ts";

export class DeltaReader {
  private versions = 0;
  private readonly files = new Set<string>();

  constructor(private readonly world: World) {}

  changed(run: Run | undefined, key: string, before?: Stored, after?: Stored) {
    const { world, files } = this;
    if (run && !after) world.require(!files.has(key), `${key} was deleted while the Delta log named it`);
    if (!key.startsWith(DELTA_LOG) || !key.endsWith(".json")) return;
    const isNext = !before && Number.parseInt(key.slice(DELTA_LOG.length), 10) === this.versions++;
    world.require(isNext, `${key} is not the next version`);
    for (const line of new TextDecoder().decode(after.bytes).trim().split("\n")) {
      const { add, remove } = JSON.parse(line);
      if (add) files.add(`osrm_landing/${add.path}`);
      if (remove) files.delete(`osrm_landing/${remove.path}`);
    }
    const keys = [...files].flatMap((name) => {
      const file = world.output.files.get(name);
      world.require(file && name.includes("/dedupe_"), `${key} names ${name}, which is not a published file`);
      return file ? decode(file.bytes).map((row) => `${name.replace(/[^/]*$/, "")}${row.order_number}`) : [];
    });
    world.require(new Set(keys).size === keys.length, `${key} has a key of a month twice`);
  }

  /** After a run that succeeded, the table is all the published rows. */
  requireComplete() {
    const { world } = this;
    if (this.versions === 0 && !world.settings.output.delta_log) return;
    const filled = world.published().filter(({ bytes }) => decode(bytes).length > 0);
    world.requireSame(
      [...this.files],
      filled.map(({ key }) => key),
      "The files of the Delta table",
    );
  }
}
