# yaml-language-server: $schema=settings.schema.json
# An example for running the job, or the operator's commands, against production from any machine.
# The appliance has appliance.yaml instead. docs/settings.md lists every setting.

input:
  # Holds the YYYY-MM/ folders.
  url: s3://source-bucket/data_mesh/vw_antifraud_fact_distances
  key: order_number
  # Longitude first.
  origin: [poc_longitude, poc_latitude]
  destination: [order_longitude, order_latitude]
  # For a source in another region or account:
  # region: sa-east-1
  # role_arn: arn:aws:iam::111111111111:role/orders-reader
  # For a column that was renamed, and a file that is damaged for good:
  # aliases: { poc_latitude: [store_lat] }
  # exclude: [2025-09/part-00017.parquet]

output:
  # The folder above osrm_landing/, which the previous pipeline wrote to as well.
  url: s3://results-bucket/osrm_distance
  # kms_key_id: alias/osrm-distance
  # true adds distance_low, distance_high and doubts. It is off because the previous pipeline's loaders expect the
  # default columns, and the night takes longer with it: see "Turning the range on" in docs/deployment.md.
  range_columns: false

osrm:
  url: http://127.0.0.1:5000
  # route gives the previous pipeline's exact numbers, at a sixth of the speed.
  method: table
  # Two points in São Paulo: a server with another region's map never counts as ready.
  probe: [[-46.6559, -23.5614], [-46.6339, -23.5505]]

run:
  # Memory follows this: under 1 GB as it stands.
  block_rows: 1500000
  min_free_disk_gb: 5
