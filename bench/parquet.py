"""Reshapes the benchmark's orders, and compares its results. Needs numpy, pandas and pyarrow.

usage: parquet.py sample|stores|move COUNT IN OUT | split ROWS IN FOLDER | join IN... OUT | widen|annotate|scatter|reverse|doors IN OUT
       parquet.py csv|jsonl IN OUT | rows IN... | pairs IN | compare ORDERS TRUTH RESULT... | ranges TRUTH PLAIN RANGED
"""

import gzip
import json
import os
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

KEY = "order_number"
ROW_GROUP = 1 << 20
SCATTER_DEGREES = 0.0015
NOTE_BYTES = 10_000
NOTE_GROUP = 10_000


def row_groups(*sources: str, size: int = ROW_GROUP):
    for source in sources:
        for batch in pq.ParquetFile(source).iter_batches(size):
            yield pa.table(batch)


def write(tables, target: str) -> None:
    first = next(tables)
    with pq.ParquetWriter(target, first.schema, compression="snappy") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def sample(count: str, source: str, target: str) -> None:
    table = pq.read_table(source)
    pq.write_table(table.take(np.linspace(0, len(table) - 1, min(int(count), len(table)), dtype=int)), target)


def stores(count: str, source: str, target: str) -> None:
    """Keeps the orders of that many stores, picked at random."""
    table = pq.read_table(source)
    longitudes = np.unique(table["poc_longitude"].to_numpy())
    kept = np.random.default_rng(1).permutation(longitudes)[: int(count)]
    pq.write_table(table.filter(pc.is_in(table["poc_longitude"], pa.array(kept))), target)


def move(count: str, source: str, target: str) -> None:
    """Gives that many consecutive keys from the middle the pairs of the rows after them."""
    table = pq.read_table(source)
    middle, size = len(table) // 2, int(count)
    pq.write_table(table.slice(middle + size, size).set_column(0, KEY, table[KEY].slice(middle, size)), target)


def split(count: str, source: str, folder: str) -> None:
    os.makedirs(folder, exist_ok=True)
    for number, table in enumerate(row_groups(source, size=int(count))):
        pq.write_table(table, f"{folder}/{number:06}.parquet")


def join(*files: str) -> None:
    write(row_groups(*files[:-1]), files[-1])


def widen(source: str, target: str) -> None:
    """Adds 25 columns of amounts, times, labels and ids, for about 200 bytes a row."""
    rng = np.random.default_rng(1)
    labels = pa.array([f"label-{number}" for number in range(40)])
    kinds = {
        "amount": (8, lambda rows: rng.uniform(0, 500, rows)),
        "time": (6, lambda rows: pa.array(rng.integers(17e14, 18e14, rows), pa.timestamp("us"))),
        "label": (8, lambda rows: labels.take(rng.integers(40, size=rows))),
        "id": (3, lambda rows: pa.array(rng.integers(1 << 62, size=rows)).cast(pa.string())),
    }

    def widened(table: pa.Table) -> pa.Table:
        for kind, (columns, make) in kinds.items():
            for number in range(columns):
                table = table.append_column(f"{kind}_{number}", [make(len(table))])
        return table

    write(map(widened, row_groups(source)), target)


def annotate(source: str, target: str) -> None:
    """Adds a note of random letters, which begins with the row's key."""
    rng = np.random.default_rng(1)

    def noted(table: pa.Table) -> pa.Table:
        letters = rng.integers(97, 123, (len(table), NOTE_BYTES), np.uint8)
        notes = [key + row[len(key) :].tobytes().decode() for key, row in zip(table[KEY].to_pylist(), letters)]
        return table.append_column("note", [notes])

    write(map(noted, row_groups(source, size=NOTE_GROUP)), target)


def scatter(source: str, target: str) -> None:
    """Gives each order an origin of its own, near its store."""
    rng = np.random.default_rng(1)
    table = pq.read_table(source)
    for name in ("poc_longitude", "poc_latitude"):
        moved = table[name].to_numpy() + rng.uniform(-SCATTER_DEGREES, SCATTER_DEGREES, len(table))
        table = table.set_column(table.column_names.index(name), name, [moved.round(6)])
    pq.write_table(table, target)


def reverse(source: str, target: str) -> None:
    """Makes the stores the destinations."""
    table = pq.read_table(source)
    names = table.column_names
    pq.write_table(table.rename_columns([names[0], *names[3:5], *names[1:3]]), target)


def csv(source: str, target: str) -> None:
    """Writes gzipped CSV, with no quotes in its rows."""
    with gzip.open(target, "wb", compresslevel=1) as file:
        pyarrow.csv.write_csv(pq.read_table(source), file, pyarrow.csv.WriteOptions(quoting_style="none"))


def jsonl(source: str, target: str) -> None:
    """Writes gzipped JSON Lines."""
    with gzip.open(target, "wt", compresslevel=1) as file:
        for table in row_groups(source):
            file.write(table.to_pandas().to_json(orient="records", lines=True))


def doors(source: str, target: str) -> None:
    """Puts the doors of make_pins.py in the place of their pins."""
    table = pq.read_table(source)
    names = [name for name in table.column_names if name.startswith("door_")]
    pq.write_table(table.select([KEY, *names]).rename_columns([KEY, *(name[5:] for name in names)]), target)


def rows(*sources: str) -> None:
    print(json.dumps({"rows": sum(pq.read_metadata(source).num_rows for source in sources)}))


def pairs(source: str) -> None:
    table = pq.read_table(source).drop_columns(KEY)
    print(json.dumps({"distinct": len(table.group_by(table.column_names).aggregate([]))}))


def damaged_notes(results: tuple[str, ...]) -> int:
    noted = (file for file in results if "note" in pq.read_schema(file).names)
    notes = (zip(table[KEY].to_pylist(), table["note"].to_pylist()) for table in row_groups(*noted, size=NOTE_GROUP))
    return sum(not note or len(note) != NOTE_BYTES or not note.startswith(key) for some in notes for key, note in some)


def compare(orders: str, truth: str, *results: str) -> None:
    """Prints how the ORDERS fare in the RESULT files. TRUTH has those of them that have a route."""
    columns = [KEY, "distance", "duration"]
    schema = pa.schema([(KEY, pa.string()), ("distance", pa.float64()), ("duration", pa.float64())])
    expected, *parts = (pq.read_table(file, columns=columns).cast(schema) for file in (truth, *results))
    got = pa.concat_tables([schema.empty_table(), *parts])
    both = expected.join(got, KEY, join_type="inner", right_suffix="_got")
    asked = pc.is_in(got[KEY], pq.read_table(orders)[KEY].cast(pa.string()))
    metres, seconds = (np.abs(both[name].to_numpy() - both[f"{name}_got"].to_numpy()) for name in columns[1:])
    counts = {
        "compared": len(expected),
        "missing": len(expected) - len(both),
        "without a route": len(got.filter(asked)) - len(both),
        "duplicated": len(got) - pc.count_distinct(got[KEY]).as_py(),
        "negative": int((got["distance"].to_numpy() < 0).sum()),
        "damaged": damaged_notes(results),
        "inexact": int(((metres > 0) | (seconds > 0)).sum()),
        "offByMetres": int((~(metres <= 1)).sum()),
    }
    print(json.dumps(counts))


def ranges(*runs: str) -> None:
    """Prints how the ranges fare against the door-to-door distances. Each run is a list of files, joined by commas."""
    door, plain, ranged = (pq.read_table(run.split(","), partitioning=None).to_pandas().set_index(KEY) for run in runs)
    same = plain[["distance", "duration"]].eq(ranged[["distance", "duration"]]).all(axis=1)
    both = ranged.join(door["distance"].rename("truth"), how="inner")
    truth, distance, low, high = (both[name] for name in ("truth", "distance", "distance_low", "distance_high"))

    def suspect(claims, limits) -> float:
        return ((claims > limits + 300) & (claims > limits * 1.2)).mean()

    # The smallest flat margin that spares as many honest couriers as the range does.
    margin = np.quantile(np.minimum(truth - 300, truth / 1.2) - distance, 1 - suspect(truth, high))
    figures = {
        "changed": int((~same).sum()),
        "covered": truth.between(low - 50, high + 50).mean(),
        "honest": suspect(truth, high),
        "padded": suspect(truth * 1.5, high),
        "plainHonest": suspect(truth, distance),
        "flatMargin": margin,
        "flatHonest": suspect(truth, distance + margin),
        "flatPadded": suspect(truth * 1.5, distance + margin),
        "medianWidth": (high - low).median(),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    known = (sample, stores, move, split, join, widen, annotate, scatter, reverse, csv, jsonl, doors)
    known += (rows, pairs, compare, ranges)
    commands = {command.__name__: command for command in known}
    if len(sys.argv) < 3 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])
