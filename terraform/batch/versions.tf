# A backfill on AWS Batch: a queue on Spot, and the definitions of the shards and the final job. See docs/engines.md.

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
    tags = local.tags
  }
}

locals {
  tags = merge(var.tags, { Deployment = var.name })
}
