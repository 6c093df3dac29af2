ami_id    = "ami-0123456789abcdef0"
subnet_id = "subnet-0123456789abcdef0"
input     = { url = "s3://source-bucket/data_mesh/vw_antifraud_fact_distances" }
output    = { url = "s3://results-bucket/osrm_distance" }
emails    = ["data-team@example.com"]

# Any setting of docs/settings.md. The instance reads them at its next boot.
settings = {
  output = { quality_columns = false }
}

# The cut-over.
enabled = false
