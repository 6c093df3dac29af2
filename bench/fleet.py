"""Gives each order one of the NAMES at random, and writes mixed.parquet and a file for each vehicle.

usage: fleet.py NAME,NAME,... ORDERS FOLDER
"""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq


def main(names: str, source: str, folder: str) -> None:
    table = pq.read_table(source)
    modal = pa.array(np.random.default_rng(1).choice(names.split(","), len(table)))
    pq.write_table(table.append_column("modal", modal), f"{folder}/mixed.parquet")
    for name in set(names.split(",")):
        pq.write_table(table.filter(pc.equal(modal, name)), f"{folder}/{name}.parquet")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
