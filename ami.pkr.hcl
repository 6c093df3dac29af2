# The appliance's image: Ubuntu, Docker, OSRM with a prepared map for each vehicle, the executable and its units.
# See docs/deployment.md.

variable "map_url" {
  description = "The OpenStreetMap extract, as https://… or s3://…, or a prepared map's folder, as s3://…/. Give this or map_from_ami."
  type        = string
  default     = ""
  # A presigned address is a credential.
  sensitive = true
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
  description = "The data version that OSRM reports and every run records. By default, a stamp of the extract, OSRM and the profile."
  type        = string
  default     = ""
}

variable "map_from_ami" {
  description = "An earlier image to build on, keeping its prepared map. It needs the same architecture and OSRM release."
  type        = string
  default     = ""
}

variable "profile" {
  description = "The vehicle: car, motorcycle, bicycle, foot, or a .lua file. Several, as in car,bicycle, get a map each. Repeat it when you reuse a map."
  type        = string
  default     = "car"

  validation {
    condition     = can([for each in split(",", var.profile) : regex("^(car|motorcycle|bicycle|foot|(.*/)?[\\w.-]+\\.lua)$", each)])
    error_message = "The profile is car, motorcycle, bicycle, foot, or a .lua file with a plain name. Put only a comma between several."
  }

  validation {
    condition     = length(distinct([for each in split(",", var.profile) : basename(each)])) == length(split(",", var.profile))
    error_message = "Name each profile once."
  }
}

variable "excludable" {
  description = "True keeps the profile's classes that a request may exclude, such as tolls. The job excludes none."
  type        = bool
  default     = false
}

variable "probe" {
  description = "Two [lon, lat] points that the map must route. The default is in São Paulo."
  type        = list(list(number))
  default     = [[-46.6559, -23.5614], [-46.6339, -23.5505]]
}

variable "osrm_image" {
  description = "By default, the release that src/engines/osrm/release.json names."
  type        = string
  default     = ""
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
  description = "An instance profile that may read map_url, when that is in S3, and use Session Manager, when Packer does."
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
  description = "A subnet with a way to the internet. By default, one of the default VPC's."
  type        = string
  default     = ""
}

variable "public_ip" {
  description = "Whether the builder gets a public address. By default, the subnet decides."
  type        = bool
  default     = null
}

variable "session_manager" {
  description = "Reach the builder through Session Manager, with no open port. It needs builder_profile."
  type        = bool
  default     = false
}

locals {
  from_ami     = var.map_from_ami != ""
  reuses_map   = var.map_from_ami != "" || can(regex("^s3://.*/$", var.map_url))
  arm          = var.architecture == "arm64"
  builder_type = "${local.arm ? "r7g" : "r6a"}.${local.reuses_map ? "large" : "2xlarge"}"
  name         = "osrm-distance-${var.architecture}-${formatdate("YYYYMMDD-hhmmss", timestamp())}"
  upload       = "/tmp/osrm-distance"
  osrm_image   = coalesce(var.osrm_image, jsondecode(file("${path.root}/src/engines/osrm/release.json")).image)
  lua_files    = [for each in split(",", var.profile) : each if can(regex("\\.lua$", each))]

  # Packer destroys the finished image when EC2 refuses a tag, as it does one of over 256 characters.
  map_name = local.from_ami ? "as in ${var.map_from_ami}" : basename(split("?", var.map_url)[0])
  tags = {
    for key, value in { Name = local.name, OsrmImage = local.osrm_image, Map = local.map_name } : key => substr(value, 0, 256)
  }
}

source "amazon-ebs" "appliance" {
  ami_name             = local.name
  ami_description      = "osrm-distance with ${local.osrm_image}"
  region               = var.region
  subnet_id            = var.subnet_id
  instance_type        = coalesce(var.builder_type, local.builder_type)
  iam_instance_profile = var.builder_profile
  ssh_username         = "ubuntu"

  ssh_clear_authorized_keys                 = true
  associate_public_ip_address               = var.public_ip
  ssh_interface                             = var.session_manager ? "session_manager" : null
  temporary_security_group_source_public_ip = !var.session_manager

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

  tags = local.tags
}

build {
  sources = ["source.amazon-ebs.appliance"]

  provisioner "shell" {
    inline = ["mkdir -p ${local.upload}"]
  }

  provisioner "file" {
    sources     = concat(formatlist("${path.root}/%s", ["config", "packer", "systemd"]), local.lua_files)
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
      OSRM_IMAGE   = local.osrm_image
      MAP_URL      = var.map_url
      MAP_CHECKSUM = var.map_checksum
      MAP_VERSION  = var.map_version
      PROFILES     = join(",", [for each in split(",", var.profile) : basename(each)])
      EXCLUDABLE   = var.excludable
      PROBE        = jsonencode(var.probe)
    }
    scripts = [
      "${path.root}/packer/check-executable.sh",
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
