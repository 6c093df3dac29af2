region     = "us-west-2"
image      = "111111111111.dkr.ecr.us-west-2.amazonaws.com/osrm-distance:VERSION"
subnet_ids = ["subnet-0123456789abcdef0", "subnet-0123456789abcdef1"]

map = { url = "s3://maps-bucket/brazil-2025-12/" }

# As in the nightly run's deployment.
input  = { url = "s3://source-bucket/data_mesh/vw_antifraud_fact_distances" }
output = { url = "s3://results-bucket/osrm_distance" }
settings = {
  osrm = { probe = [[-46.6559, -23.5614], [-46.6339, -23.5505]] }
}
