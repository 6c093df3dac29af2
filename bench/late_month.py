"""Writes the files of bench/late-month.ts, whose keys are random UUIDs. Needs numpy and pyarrow.

usage: late_month.py results ROWS SEED OUT | orders IN SEED OUT
"""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

KEY = "order_number"


def uuids(rows: int, rng: np.random.Generator) -> pa.Array:
    digits = np.frombuffer(rng.bytes(18 * rows).hex().encode(), np.uint8).reshape(rows, 36).copy()
    digits[:, [8, 13, 18, 23]] = ord("-")
    offsets = np.arange(rows + 1, dtype=np.int32) * 36
    return pa.StringArray.from_buffers(rows, pa.py_buffer(offsets), pa.py_buffer(digits))


def results(count: str, rng: np.random.Generator) -> pa.Table:
    keys = uuids(int(count), rng)
    metres = rng.integers(1000, 100_000, len(keys)) / 10
    return pa.table({KEY: keys, "distance": metres, "duration": (metres / 8).round(1)})


def orders(source: str, rng: np.random.Generator) -> pa.Table:
    table = pq.read_table(source)
    return table.set_column(0, KEY, uuids(len(table), rng))


if __name__ == "__main__":
    commands = {"results": results, "orders": orders}
    if len(sys.argv) != 5 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    command, argument, seed, target = sys.argv[1:]
    pq.write_table(commands[command](argument, np.random.default_rng(int(seed))), target, use_dictionary=False)
