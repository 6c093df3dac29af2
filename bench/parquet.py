"""Reshapes the benchmark's orders, and compares its results. Needs numpy and pyarrow.

usage: parquet.py head ROWS IN OUT | join IN... OUT | widen IN OUT | scatter IN OUT | reverse IN OUT
       parquet.py compare TRUTH RESULT...
"""

import json
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

KEY = "order_number"
ROW_GROUP = 1 << 20
SCATTER_DEGREES = 0.0015


def row_groups(*sources: str):
    for source in sources:
        for batch in pq.ParquetFile(source).iter_batches(ROW_GROUP):
            yield pa.table(batch)


def write(tables, target: str) -> None:
    first = next(tables)
    with pq.ParquetWriter(target, first.schema, compression="snappy") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def head(rows: str, source: str, target: str) -> None:
    pq.write_table(pq.read_table(source).slice(0, int(rows)), target)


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


def compare(truth: str, *results: str) -> None:
    """Prints how the rows of TRUTH fare in the RESULT files."""
    columns = [KEY, "distance", "duration"]
    schema = pa.schema([(KEY, pa.string()), ("distance", pa.float64()), ("duration", pa.float64())])
    expected, *parts = (pq.read_table(file, columns=columns).cast(schema) for file in (truth, *results))
    got = pa.concat_tables(parts)
    both = expected.join(got, KEY, join_type="inner", right_suffix="_got")
    metres, seconds = (np.abs(both[name].to_numpy() - both[f"{name}_got"].to_numpy()) for name in columns[1:])
    counts = {
        "compared": len(expected),
        "missing": len(expected) - len(both),
        "duplicated": len(got) - pc.count_distinct(got[KEY]).as_py(),
        "negative": int((got["distance"].to_numpy() < 0).sum()),
        "inexact": int(((metres > 0) | (seconds > 0)).sum()),
        "offByMetres": int((metres > 1).sum()),
    }
    print(json.dumps(counts))


if __name__ == "__main__":
    commands = {command.__name__: command for command in (head, join, widen, scatter, reverse, compare)}
    if len(sys.argv) < 4 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])
