// What must hold after a night, a `run --month`, a reprocess or a backfill's final step that nothing disturbed.
import { rowsIn } from "../json-tables.ts";
import { cellOf } from "../orders.ts";
import type { Run } from "../run.ts";
import type { World } from "../world.ts";
import type { Before } from "./model.ts";
import { MonthView, routes, rowsOf } from "./month-view.ts";

/** Also tells the model which files are read from now on. */
export function checkRouting(world: World, run: Run, before: Before) {
  const { model } = world;
  const { month: named, reprocess } = run.options;
  const { status, errors, failed_files } = run.summary;
  const months = [...before.months.values()].filter(({ name }) => !named || name === named);
  // These months are too small to be refused for anything less.
  const routesNothing = (month: MonthView) => !month.keys.some((key) => month.winnerOf(key));
  if (reprocess && /would reject/.test(errors.join()) && months.every(routesNothing)) return;
  const lacking = months
    .flatMap((month) => (named || !month.closed ? month.unread : []))
    .filter(({ columns }) => world.settings.input.carry.some((name) => !columns.includes(name)));
  world.requireSame(
    failed_files,
    lacking.map(({ key }) => key),
    `The failed files of run ${run.number}`,
  );
  if (lacking.length > 0) return;
  world.require(status === "success", `Run ${run.number} ended as ${status}: ${errors}`);
  // Every store here has one decimal.
  world.requireSame(run.summary.doubts.coarse_coordinates ?? 0, run.summary.rows.routed, "The coarse rows");
  if (run.summary.vehicles) {
    const byVehicle = Object.values(run.summary.vehicles).reduce((sum, { routed }) => sum + routed, 0);
    world.requireSame(byVehicle, run.summary.rows.routed, "The rows of all vehicles");
  }
  model.requireErased();
  world.require(world.isSettled, `Run ${run.number} left a commit unfinished`);

  const changed = { least: 0, most: 0 };
  for (const was of months) {
    const check = new MonthCheck(world, run, was, before.settled);
    check.results();
    check.rejects();
    const { least, most } = check.changed();
    changed.least += least;
    changed.most += most;
    if (named || !was.closed) for (const file of was.files) model.read.add(file);
  }
  const counted = run.summary.changed;
  world.require(
    (counted >= changed.least && counted <= changed.most) || !before.settled || before.lacksPairs,
    `Run ${run.number} counts ${counted} changed keys, not ${changed.least} to ${changed.most}`,
  );
  if (!named) return;
  world.requireSame(run.summary.rows.read, rowsOf(months[0].files).length, `The rows that run ${run.number} read`);
  model.switched.delete(named);
  for (const file of goneFrom(world, named)) model.outlived.add(file);
}

const goneFrom = (world: World, month: string) =>
  world.versions.filter((file) => file.month === month && world.sources.get(file.key) !== file);

class MonthCheck {
  private readonly now: MonthView;
  /** The keys that this run had to get right. */
  private readonly due: string[];

  /** Unless the output was `settled`, the run began by finishing a commit, whose rows `was` does not show. */
  constructor(
    private readonly world: World,
    private readonly run: Run,
    private readonly was: MonthView,
    private readonly settled: boolean,
  ) {
    this.now = new MonthView(world, was.name);
    this.due = was.keys.filter((key) => run.options.month || !this.waitsForRunMonth(key));
  }

  results() {
    const { world, run, was, now } = this;
    const rows = rowsIn(world.published(now.name));
    world.require(rows.length === now.published.size, `${now.name} has a key twice`);
    world.require(world.parts(now.name).length === 0, `${now.name} has parts left`);
    const pairs = world.output.under(`control/pairs/${now.name}/`).length;
    world.require(pairs <= world.published(now.name).length, `${now.name} has pairs of files that are gone`);

    for (const key of this.due) {
      const [found, allowed] = [now.published.get(key), this.allowedFor(key)];
      world.require(
        allowed.includes(found?.distance),
        `${key} of ${now.name} has order ${found?.distance}, not ${allowed}`,
      );
      const isOld = found && !this.isOurs(found);
      world.require(!(run.options.reprocess && isOld), `${key} of ${now.name} was not reprocessed`);
    }
    for (const [key, { distance }] of this.settled ? was.landed : []) {
      const kept = was.rowsOf(key).length > 0 || now.published.get(key)?.distance === distance;
      world.require(kept, `${key} of ${now.name} is in no source file, yet did not keep its row`);
    }
    const delivered = world.model.delivered.filter(({ month }) => month === now.name);
    for (const row of delivered.filter(({ duration }) => duration === run.number)) {
      const stays = now.published.get(row.order_number)?.distance === row.distance;
      world.require(stays, `Run ${run.number} published order ${row.distance}, and took it back`);
      const { columns } = world.sources.get(row.source_file);
      for (const name of world.settings.input.carry) {
        world.requireSame(row[name], columns.includes(name) ? cellOf(name, row.distance) : "", `The carried ${name}`);
      }
    }
  }

  /** A key without a result has a reject for each row that competed, and so has a row without a key. None has two. */
  rejects() {
    const { world, run, was, now } = this;
    const lost = this.due.filter((key) => !now.published.has(key)).flatMap((key) => now.candidatesOf(key));
    const keyless = now.rowsOf("").filter(({ file }) => run.options.month || !was.closed || !was.unread.includes(file));
    for (const row of [...lost, ...keyless])
      world.require(now.isRejected(row), `Order ${row.id} of ${row.file.key} has no reject`);
    for (const same of Map.groupBy(now.rejects, (row) => `${row.source_file} ${row.source_row} ${row.id}`).values()) {
      const [{ id, source_file, source_row }] = same;
      const versions = world.model.rowsEverIn(source_file).filter((row) => row.id === id && row.row === source_row);
      world.require(same.length <= versions.length, `Order ${id} of ${source_file} is rejected ${same.length} times`);
    }
  }

  /** Returns bounds for the month's share of `changed`. Under `keep` they meet where the model knows which files were new. */
  changed() {
    const { run, was, now } = this;
    const holdsOther = (key: string, files) =>
      now.rowsOf(key).some(({ id, file }) => files.includes(file) && id !== now.published.get(key)?.distance);
    const opened = now.files.filter((file) => run.opened.has(file));
    if (now.replacing) {
      if (run.options.reprocess) return { least: 0, most: 0 };
      const moved = now.keys.filter(
        (key) => was.landed.has(key) && was.landed.get(key).distance !== now.published.get(key)?.distance,
      );
      // A key may also land and be replaced within the run.
      const passing = now.keys.filter((key) => !moved.includes(key) && !was.landed.has(key) && holdsOther(key, opened));
      return { least: moved.length, most: moved.length + passing.length };
    }
    const surelyRead = run.options.month ? now.files : was.closed ? [] : was.untouched;
    const unsure = now.keys.filter((key) => !this.due.includes(key));
    return {
      least: now.changedKeys.filter((key) => holdsOther(key, surelyRead)).length,
      most: [...new Set([...now.changedKeys, ...unsure])].filter((key) => holdsOther(key, opened)).length,
    };
  }

  /** The orders that the key may be published with. `undefined` stands for no result. */
  private allowedFor(key: string) {
    const { world, run, was } = this;
    const winner = was.winnerOf(key)?.id;
    if (run.options.reprocess) return [winner];
    const routable = was
      .candidatesOf(key)
      .filter(routes)
      .map(({ id }) => id);
    const ever = rowsOf(world.versions.filter(({ month }) => month === was.name)).filter((row) => row.key === key);
    if (!this.settled) return [winner, ...(was.replacing ? routable : ever.map(({ id }) => id))];
    const landed = was.landed.get(key)?.distance;
    if (!was.replacing) return [landed ?? winner];
    if (routable.includes(landed)) return [landed];
    // A pair that lands from an earlier file stays, if any row of the last file has it.
    const earlier = was.rowsOf(key).filter((row) => !was.candidatesOf(key).includes(row));
    return [winner, ...routable.filter((id) => !landed && earlier.some((row) => row.id === id))];
  }

  /** A night does not read a closed month's late files, and does not notice that a key's last file is gone. */
  private waitsForRunMonth(key: string) {
    const { world, was } = this;
    if (world.model.switched.has(was.name) || (was.closed && was.isIn(was.unread, key))) return true;
    const gone = goneFrom(world, was.name).filter((file) => !world.model.outlived.has(file));
    return was.replacing && rowsOf(gone).some((row) => row.key === key);
  }

  /** Whether this run or one of its shards routed the row. */
  private isOurs({ duration }) {
    const { job } = this.run.options;
    return job ? this.world.runs[duration - 1].options.job === job : duration === this.run.number;
  }
}
