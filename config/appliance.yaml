# The appliance's settings. The image installs this file as /etc/osrm-distance/appliance.yaml.
# Terraform's variables override it at each boot, so change a deployment there: no new image is needed.
# docs/settings.md lists every setting.

input:
  # Holds the YYYY-MM/ folders. Terraform sets it from `input`.
  # url: s3://source-bucket/data_mesh/vw_antifraud_fact_distances
  key: order_number
  origin: [poc_longitude, poc_latitude]
  destination: [order_longitude, order_latitude]

output:
  # Results, rejects, state and logs go under it. Terraform sets it from `output`.
  # url: s3://results-bucket/osrm_distance
  file_rows: 1000000
  # true adds distance_low, distance_high and doubts. It is off because the previous pipeline's loaders expect the
  # default columns, and the night takes longer with it: see "Turning the range on" in docs/deployment.md.
  range_columns: false

osrm:
  url: http://127.0.0.1:5000
  # Watched while OSRM starts, so that a crash loop fails the run at once.
  container: osrm_server
  # Counted from the job's first row to route. Docker may still be starting then.
  ready_seconds: 300
  # A pair that only the right map routes. Packer sets it from `probe`.
  # probe: [[-46.6559, -23.5614], [-46.6339, -23.5505]]

run:
  # Memory follows this. OSRM needs most of the machine's 16 GB.
  block_rows: 1500000
  min_free_disk_gb: 5
  # deadline_seconds is left out: the boot job takes it from its window, and a manual run has none.
