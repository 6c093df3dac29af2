# The appliance's image: Ubuntu, Docker, OSRM with a prepared map, the executable and its units.
# See docs/deployment.md.

variable "map_url" {
  description = "The OpenStreetMap extract, as https://… or s3://…, or a prepared map's folder, as s3://…/. Give this or map_from_ami."
  type        = string
  default     = ""
}

variable "map_checksum" {
  description = "The extract's checksum, as sha256:HEX or md5:HEX."
  type        = string
  default     = ""

  validation {
    condition     = can(regex("^(sha256:[0-9a-f]{64}|md5:[0-9a-f]{32}|)$", var.map_checksum))
    error_message = "Write map_checksum as sha256:HEX or md5:HEX."
  }
}

variable "map_version" {
  description = "The data version that OSRM reports and every run records. By default, the extract's name and checksum."
  type        = string
  default     = ""
}

variable "map_from_ami" {
  description = "An earlier image to build on, keeping its prepared map. It needs the same architecture and OSRM release."
  type        = string
  default     = ""
}

variable "probe" {
  description = "Two [lon, lat] points that the map must route. The default is in São Paulo."
  type        = list(list(number))
  default     = [[-46.6559, -23.5614], [-46.6339, -23.5505]]
}

variable "osrm_image" {
  type    = string
  default = "ghcr.io/project-osrm/osrm-backend:v26.8.0-debian"
}

variable "executable" {
  description = "A Linux executable for the architecture, from scripts/build."
  type        = string
  default     = "dist/osrm-distance"
}

variable "architecture" {
  type    = string
  default = "x86_64"

  validation {
    condition     = contains(["x86_64", "arm64"], var.architecture)
    error_message = "The architecture is x86_64 or arm64."
  }
}

variable "builder_type" {
  description = "By default 64 GB of memory to prepare a map, and 16 GB to reuse one."
  type        = string
  default     = ""
}

variable "builder_profile" {
  description = "An instance profile that may read map_url, when that is in S3."
  type        = string
  default     = ""
}

variable "volume_gb" {
  type    = number
  default = 30
}

variable "region" {
  type    = string
  default = "us-west-2"
}

variable "subnet_id" {
  description = "A subnet that Packer can reach over SSH. By default, one of the default VPC's."
  type        = string
  default     = ""
}

locals {
  from_ami     = var.map_from_ami != ""
  reuses_map   = var.map_from_ami != "" || can(regex("^s3://.*/$", var.map_url))
  arm          = var.architecture == "arm64"
  builder_type = "${local.arm ? "r7g" : "r6a"}.${local.reuses_map ? "large" : "2xlarge"}"
  name         = "osrm-distance-${var.architecture}-${formatdate("YYYYMMDD-hhmmss", timestamp())}"
  upload       = "/tmp/osrm-distance"
}

source "amazon-ebs" "appliance" {
  ami_name             = local.name
  ami_description      = "osrm-distance with ${var.osrm_image}"
  region               = var.region
  subnet_id            = var.subnet_id
  instance_type        = coalesce(var.builder_type, local.builder_type)
  iam_instance_profile = var.builder_profile
  ssh_username         = "ubuntu"

  ssh_clear_authorized_keys                 = true
  temporary_security_group_source_public_ip = true

  source_ami = var.map_from_ami
  dynamic "source_ami_filter" {
    for_each = local.from_ami ? [] : ["099720109477"] # Canonical
    content {
      owners      = [source_ami_filter.value]
      most_recent = true
      filters = {
        name = "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-${local.arm ? "arm64" : "amd64"}-server-*"
      }
    }
  }

  launch_block_device_mappings {
    device_name           = "/dev/sda1"
    volume_type           = "gp3"
    volume_size           = var.volume_gb
    encrypted             = true
    delete_on_termination = true
  }

  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }

  # The snapshot of a map takes longer than Packer waits by default.
  aws_polling {
    delay_seconds = 30
    max_attempts  = 240
  }

  tags = {
    Name      = local.name
    OsrmImage = var.osrm_image
    Map       = local.from_ami ? "as in ${var.map_from_ami}" : basename(var.map_url)
  }
}

build {
  sources = ["source.amazon-ebs.appliance"]

  provisioner "shell" {
    inline = ["mkdir -p ${local.upload}"]
  }

  provisioner "file" {
    sources     = ["${path.root}/config", "${path.root}/packer", "${path.root}/systemd"]
    destination = "${local.upload}/"
  }

  provisioner "file" {
    source      = var.executable
    destination = "${local.upload}/osrm-distance"
  }

  provisioner "shell" {
    execute_command = "sudo env {{ .Vars }} bash -euo pipefail {{ .Path }}"
    env = {
      UPLOAD       = local.upload
      OSRM_IMAGE   = var.osrm_image
      MAP_URL      = var.map_url
      MAP_CHECKSUM = var.map_checksum
      MAP_VERSION  = var.map_version
      PROBE        = jsonencode(var.probe)
    }
    scripts = [
      "${path.root}/packer/stop-upgrades.sh",
      "${path.root}/packer/install-docker.sh",
      "${path.root}/packer/${local.reuses_map ? "reuse" : "prepare"}-map.sh",
      "${path.root}/packer/install-job.sh",
      "${path.root}/packer/check-image.sh",
      "${path.root}/packer/clean-up.sh",
    ]
  }

  post-processor "manifest" {
    output = "dist/ami.json"
  }
}
