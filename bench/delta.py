"""Writes the Delta table of bench/delta.ts, and the same orders in monthly folders. Needs deltalake, numpy and pyarrow.

usage: delta.py load|append ORDERS SITE | merge COUNT SITE
"""

import os
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

KEY = "order_number"
# The files of the first load.
FILES = 30


def with_times(orders: pa.Table, first: str, last: str) -> pa.Table:
    seconds = np.linspace(np.datetime64(first, "s").astype(int), np.datetime64(last, "s").astype(int), len(orders))
    return orders.append_column("ordered_at", pa.array(seconds.astype(np.int64) * 10**6, pa.timestamp("us", "UTC")))


def write(orders: pa.Table, site: str, name: str) -> None:
    write_deltalake(f"{site}/table", orders, mode="append")
    months = pc.month(orders["ordered_at"])
    for month in pc.unique(months).to_pylist():
        os.makedirs(f"{site}/folders/2025-{month:02}", exist_ok=True)
        pq.write_table(orders.filter(pc.equal(months, month)), f"{site}/folders/2025-{month:02}/{name}.parquet")


def load(source: str, site: str) -> None:
    """Spreads the orders over 2025, in files that end wherever they are full."""
    orders = with_times(pq.read_table(source), "2025-01-01", "2025-12-14")
    size = -(-len(orders) // FILES)
    for number in range(FILES):
        write(orders.slice(number * size, size), site, f"load-{number:02}")


def append(source: str, site: str) -> None:
    write(with_times(pq.read_table(source), "2025-12-14", "2025-12-15"), site, "night")


def merge(count: str, site: str) -> None:
    """Moves that many customers, from all over November and December."""
    table = DeltaTable(f"{site}/table")
    recent = pq.read_table([entry.path for month in (11, 12) for entry in os.scandir(f"{site}/folders/2025-{month}")])
    chosen = recent.take(np.linspace(0, len(recent) - 1, int(count), dtype=int))
    moved = chosen.group_by(KEY).aggregate([("order_latitude", "max")])
    changes = table.merge(moved, f"t.{KEY} = s.{KEY}", "s", "t")
    changes.when_matched_update({"order_latitude": "s.order_latitude_max + 0.001"}).execute()


if __name__ == "__main__":
    commands = {command.__name__: command for command in (load, append, merge)}
    if len(sys.argv) != 4 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])
