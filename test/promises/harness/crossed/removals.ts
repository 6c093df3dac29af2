// What must hold after a `retract` or a `forget`.
import type { Run } from "../run.ts";
import type { World } from "../world.ts";
import type { Before } from "./model.ts";

/** Also tells the model what is retracted or forgotten from now on. */
export function checkRemoval(world: World, run: Run, before: Before) {
  const { model } = world;
  const { status, errors } = run.summary;
  const { retract, forget = [] } = run.options;
  if (status !== "success") {
    const isUnknown = retract && !world.sources.has(retract) && ![...model.read].some(({ key }) => key === retract);
    return world.require(!run.undisturbed || isUnknown, `Run ${run.number} ended as ${status}: ${errors}`);
  }
  if (retract) noteRetraction(world, run, before);
  for (const key of forget) model.forgotten.add(key);
  if (!run.undisturbed) return;

  model.requireErased();
  const goes = (row) => row.source_file === retract || forget.includes(row.order_number);
  const [was, is] = [before.months, model.look()].map((months) => ({
    results: [...months.values()].flatMap(({ landed }) => [...landed.values()]),
    rejects: [...months.values()].flatMap(({ rejects }) => rejects),
  }));
  for (const kind of ["results", "rejects"]) {
    world.require(!is[kind].some(goes), `Run ${run.number} left ${kind} that it should have removed`);
    if (!before.settled) continue;
    const spell = (rows) => rows.map((row) => JSON.stringify(row));
    world.requireSame(spell(is[kind]), spell(was[kind].filter((row) => !goes(row))), `The ${kind} that are left`);
    world.requireSame(run.report[`${kind}_removed`], was[kind].filter(goes).length, `The count of removed ${kind}`);
  }
}

/** The version that was read last is retracted. After disturbed runs only the ledger can tell which that is. */
function noteRetraction(world: World, run: Run, before: Before) {
  const { retracted, read } = world.model;
  const path = run.options.retract;
  const [present, month] = [world.sources.get(path), path.slice(0, 7)];
  const earlier = world.versions.filter((file) => file.key === path && file !== present);
  const hit = world.ledgerOf(month).files[path].etag === world.input.files.get(path)?.etag;
  if (present && run.undisturbed) {
    const isNew = before.months.get(month).untouched.includes(present) && earlier.some((file) => read.has(file));
    const warned = run.summary.warnings.some(({ message }) => message.includes(path));
    world.require(hit || !(read.has(present) || earlier.length === 0), `${path} was not retracted`);
    world.require(!(hit && isNew), `${path} was retracted in a version that no run has read`);
    world.require(warned === !hit, `${path} will ${hit ? "not " : ""}be read again, and retract says otherwise`);
  }
  for (const file of hit ? [...earlier, present] : earlier) retracted.add(file);
}
