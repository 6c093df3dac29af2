terraform {
  required_version = ">= 1.9"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.21"
    }
  }
}

provider "aws" {
  region = var.region

  default_tags {
    tags = merge(var.tags, { Deployment = var.name })
  }

  # Operators and the instance set these; an apply must not lift a hold.
  ignore_tags {
    key_prefixes = ["osrm-distance:"]
  }
}
