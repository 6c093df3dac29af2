# The same settings as the nightly run's, so that the results have the same columns. See docs/settings.md.
input:
  url: s3://source-bucket/data_mesh/vw_antifraud_fact_distances
output:
  url: s3://results-bucket/osrm_distance
osrm:
  # Counted from the moment that the map has been fetched.
  ready_seconds: 900
