# The image, the subnet and the output bucket must all lie in this region.
region    = "us-west-2"
ami_id    = "ami-0123456789abcdef0"
subnet_id = "subnet-0123456789abcdef0"
input     = { url = "s3://source-bucket/data_mesh/vw_antifraud_fact_distances" }
output    = { url = "s3://results-bucket/osrm_distance" }
emails    = ["data-team@example.com"]

fallback_instance_type = "m6a.xlarge"

# Any setting of docs/settings.md. The instance reads them at its next boot.
settings = {
  output = { quality_columns = false }
}

# For an image with profile=motorcycle,bicycle, take the memory that its build asks for, in both types, and add to settings:
#   input = { vehicle = "modal" }
#   osrm  = { vehicles = { motorcycle = { labels = ["moto"] }, bicycle = { labels = ["bicicleta"] } } }

# To run beside the previous pipeline first:
# shadow_url = "s3://results-bucket/shadow"

# The cut-over.
enabled = false
