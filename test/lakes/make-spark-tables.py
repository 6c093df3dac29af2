"""Writes spark-tables.tar.gz. Run it with a JDK and `pip install pyspark==4.0.1 delta-spark==4.1.0`.

Delta 4.0 ignores delta.randomizeFilePrefixes.
Spark fetches Delta's jars from Maven, unless DELTA_JARS names them, joined by commas.
Beside each table lies NAME.json: its live rows at every version, as Spark itself reads them.
"""

import json
import os
import tarfile
import tempfile
import time
from pathlib import Path

from delta import configure_spark_with_delta_pip
from pyspark.sql import SparkSession

COORDINATES = "poc_longitude double, poc_latitude double, order_longitude double, order_latitude double"
VECTORS = "TBLPROPERTIES (delta.enableDeletionVectors = true)"


def start_spark():
    builder = SparkSession.builder.master("local[1]")
    for name, value in {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.codegen.wholeStage": "false",
        "spark.databricks.delta.snapshotPartitions": "1",
    }.items():
        builder = builder.config(name, value)
    jars = os.environ.get("DELTA_JARS")
    return (builder.config("spark.jars", jars) if jars else configure_spark_with_delta_pip(builder)).getOrCreate()


def orders(numbers, moved=0, key="concat('K', n)", more=""):
    """Orders below 100 are from December 2025, the others from November. Order 0 is from 30 November in São Paulo."""
    return f"""
        SELECT {key} AS order_number, -51.21D AS poc_longitude, -30.04D AS poc_latitude,
          round(-51.22D + n % 100 / 1000, 6) AS order_longitude, round(-30.02D - {moved} / 100, 6) AS order_latitude,
          ordered_at, date(ordered_at) AS order_date {more}
        FROM (
          SELECT n, make_timestamp(2025, if(n < 100, 12, 11), 1 + n % 9, 1 + n % 20, 30, 0) AS ordered_at
          FROM (SELECT explode(array({", ".join(map(str, numbers))})) AS n)
        )"""


def create(table, clauses="", key="string", more=""):
    columns = f"order_number {key}, {COORDINATES}, ordered_at timestamp, order_date date {more}"
    spark.sql(f"CREATE TABLE {table} ({columns}) USING delta {clauses}")  # version 0


def insert(table, *args, **options):
    spark.sql(f"INSERT INTO {table} {orders(*args, **options)}")


def merge(table, *args, **options):
    spark.sql(
        f"""MERGE INTO {table} t USING ({orders(*args, **options)}) s ON t.order_number = s.order_number
        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""
    )


def vectors(table, _):
    create(table, VECTORS)
    insert(table, range(0, 10))  # 1
    insert(table, range(10, 16))  # 2
    spark.sql(f"DELETE FROM {table} WHERE order_number IN ('K1', 'K11')")  # 3: two vectors in one file
    spark.sql(f"UPDATE {table} SET order_latitude = -30.03 WHERE order_number = 'K2'")  # 4
    merge(table, [3, 12, 16], moved=2)  # 5
    spark.sql(f"RESTORE TABLE {table} TO VERSION AS OF 3")  # 6
    delta_log(table).checkpoint()
    insert(table, [17])  # 7
    spark.sql(f"OPTIMIZE {table}")  # 8


def inline_vector(table, path):
    """Spark's statements store every vector in a file. So Delta's classes encode this one, and the commit is written here."""
    create(table, VECTORS)
    insert(table, range(0, 10))  # 1
    delta = spark._jvm.org.apache.spark.sql.delta
    dead = delta.deletionvectors.RoaringBitmapArray()
    for row in (1, 4, 5):
        dead.add(row)
    encoded = dead.serializeAsByteArray(delta.deletionvectors.RoaringBitmapArrayFormat.Portable())
    text = delta.actions.DeletionVectorDescriptor.inlineInLog(encoded, 3).pathOrInlineDv()
    vector = {"storageType": "i", "pathOrInlineDv": text, "sizeInBytes": len(encoded), "cardinality": 3}
    add = next(action["add"] for action in map(json.loads, commit(path, 1).open()) if "add" in action)
    now = int(time.time() * 1000)
    actions = [
        {"commitInfo": {"timestamp": now, "operation": "DELETE"}},
        {"remove": {"path": add["path"], "deletionTimestamp": now, "dataChange": True}},
        {"add": {**add, "deletionVector": vector}},
    ]
    commit(path, 2).write_text("".join(f"{json.dumps(action)}\n" for action in actions))


def mapped_by_name(table, _):
    """Partitioned. The column `claimed` becomes `claimed_meters`."""
    more = ", 1000D + n AS claimed, year(ordered_at) AS year, month(ordered_at) AS month"
    clauses = "PARTITIONED BY (year, month) TBLPROPERTIES (delta.columnMapping.mode = 'name')"
    create(table, clauses, more=", claimed double, year int, month int")
    insert(table, [0, 1, 2, 3, 100, 101], more=more)  # 1
    spark.sql(f"ALTER TABLE {table} RENAME COLUMN claimed TO claimed_meters")  # 2
    insert(table, [4, 5, 102], more=more)  # 3


def mapped_by_id(table, _):
    """The column `claimed` becomes `claimed_meters`."""
    more = ", 1000D + n AS claimed"
    create(table, "TBLPROPERTIES (delta.columnMapping.mode = 'id')", more=", claimed double")
    insert(table, range(0, 4), more=more)  # 1
    spark.sql(f"ALTER TABLE {table} RENAME COLUMN claimed TO claimed_meters")  # 2
    insert(table, range(4, 8), more=more)  # 3


def clustered(table, _):
    create(table, "CLUSTER BY (order_date)")
    insert(table, [0, 1, 2, 3, 100, 101])  # 1
    insert(table, [4, 5, 102])  # 2
    spark.sql(f"OPTIMIZE {table}")  # 3
    insert(table, [6, 103])  # 4


def prefixed(table, _):
    more = ", year(ordered_at) AS year, month(ordered_at) AS month"
    clauses = "PARTITIONED BY (year, month) TBLPROPERTIES (delta.randomizeFilePrefixes = true, delta.randomPrefixLength = 1)"
    create(table, clauses, more=", year int, month int")
    insert(table, [0, 1, 2, 3, 100, 101], more=more)  # 1
    insert(table, [4, 5, 102], more=more)  # 2
    spark.sql(f"OPTIMIZE {table}")  # 3
    insert(table, [6, 103], more=more)  # 4


def widened(table, _):
    create(table, "TBLPROPERTIES (delta.enableTypeWidening = true)", key="int")
    insert(table, range(0, 4), key="n")  # 1
    spark.sql(f"ALTER TABLE {table} ALTER COLUMN order_number TYPE bigint")  # 2
    insert(table, range(4, 8), key="5000000000 + n")  # 3


def added_column(table, _):
    create(table)
    insert(table, range(0, 4))  # 1
    spark.sql(f"ALTER TABLE {table} ADD COLUMN claimed_meters double")  # 2
    insert(table, range(4, 8), more=", 1000D + n")  # 3
    spark.sql(f"UPDATE {table} SET claimed_meters = 999 WHERE order_number = 'K1'")  # 4


def delta_log(table):
    return spark._jvm.org.apache.spark.sql.delta.DeltaLog.forTable(spark._jsparkSession, table.split("`")[1])


def commit(path, version):
    return path / "_delta_log" / f"{version:020}.json"


def live_rows(table, version):
    rows = spark.sql(f"SELECT to_json(struct(*), map('ignoreNullFields', 'false')) FROM {table} VERSION AS OF {version}")
    return [json.loads(text) for (text,) in rows.collect()]


spark = start_spark()
with tempfile.TemporaryDirectory() as folder, tarfile.open(Path(__file__).with_name("spark-tables.tar.gz"), "w:gz") as archive:
    for write in (inline_vector, vectors, mapped_by_name, mapped_by_id, clustered, prefixed, widened, added_column):
        path = Path(folder, write.__name__)
        table = f"delta.`{path}`"
        write(table, path)
        versions = range(1, len(list(path.glob("_delta_log/*.json"))))
        path.with_suffix(".json").write_text(json.dumps([[], *(live_rows(table, version) for version in versions)]))
    for file in sorted(Path(folder).rglob("*")):
        if file.is_file() and file.suffix != ".crc":
            archive.add(file, file.relative_to(folder))
