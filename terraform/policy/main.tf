# Who may do what. This module needs no provider, so that test/appliance/iam.test.ts can hold these very documents
# against the calls that the code makes.

terraform {
  required_version = ">= 1.9"
}

locals {
  paths   = { for side, url in { input = var.input.url, output = var.output.url } : side => regex("^s3://([^/]+)/?(.*?)/*$", url) }
  buckets = { for side, path in local.paths : side => "arn:${var.partition}:s3:::${path[0]}" }
  prefix  = { for side, path in local.paths : side => path[1] == "" ? "" : "${path[1]}/" }
  roots   = { for side, bucket in local.buckets : side => "${bucket}/${local.prefix[side]}" }

  logs      = [for folder in ["osrm_success", "osrm_failed"] : "${local.roots.output}${folder}/*"]
  summaries = ["${local.roots.output}osrm_runs/*"]
  results   = [for folder in ["osrm_landing", "osrm_rejects", "control"] : "${local.roots.output}${folder}/*"]

  # IfExists, because S3 also consults ListBucket, without a prefix, to answer a missing key with 404 rather than 403.
  list = {
    for side, bucket in local.buckets : side => {
      Action    = ["s3:ListBucket"]
      Resource  = [bucket]
      Condition = { StringLikeIfExists = { "s3:prefix" = ["${local.prefix[side]}*"] } }
    }
  }
  read_source = [local.list.input, { Action = ["s3:GetObject"], Resource = ["${local.roots.input}*"] }]

  # A statement whose resource is null is left out.
  job = concat([for statement in local.read_source : statement if var.input.role_arn == null], [
    { Action = ["kms:Decrypt"], Resource = [var.input.role_arn == null ? var.input.kms_key_arn : null] },
    { Action = ["sts:AssumeRole"], Resource = [var.input.role_arn] },
    local.list.output,
    { Action = ["s3:GetObject", "s3:PutObject"], Resource = concat(local.results, local.summaries, local.logs) },
    { Action = ["s3:DeleteObject"], Resource = local.results },
    { Action = ["s3:GetBucketNotification"], Resource = [local.buckets.output] },
    { Action = ["kms:Decrypt", "kms:GenerateDataKey"], Resource = [var.output.kms_key_arn] },
    { Action = ["sqs:SendMessage"], Resource = [var.queue_arn] },
    { Action = ["ssm:GetParameter"], Resource = [var.parameter_arn] },
    # These take no resource: reading the hold tag, and Session Manager.
    { Action = ["ec2:DescribeInstances"], Resource = ["*"] },
    {
      Action   = [for verb in ["CreateControl", "CreateData", "OpenControl", "OpenData"] : "ssmmessages:${verb}Channel"]
      Resource = ["*"]
    },
  ])

  self = [
    { Action = ["ec2:StopInstances", "ssm:UpdateInstanceInformation"], Resource = [var.instance_arn] },
    {
      Action   = ["ec2:CreateTags", "ec2:DeleteTags"]
      Resource = [var.instance_arn]
      # DeleteTags without a key would remove every tag.
      Condition = {
        "ForAllValues:StringEquals" = { "aws:TagKeys" = ["osrm-distance:busy"] }
        "Null"                      = { "aws:TagKeys" = ["false"] }
      }
    },
  ]

  scheduler = [
    { Action = ["ec2:DescribeInstances"], Resource = ["*"] },
    { Action = ["ec2:StartInstances", "ec2:StopInstances"], Resource = [var.instance_arn] },
    { Action = ["sns:Publish"], Resource = [var.topic_arn] },
    # Whoever starts an instance must let EC2 open its volume.
    {
      Action    = ["kms:CreateGrant"]
      Resource  = [var.volume_kms_key_arn]
      Condition = { Bool = { "kms:GrantIsForAWSResource" = ["true"] } }
    },
  ]

  notifier = [
    { Action = ["s3:GetObject"], Resource = local.logs },
    { Action = ["kms:Decrypt"], Resource = [var.output.kms_key_arn] },
    { Action = ["sns:Publish"], Resource = [var.topic_arn] },
    {
      Action    = ["cloudwatch:PutMetricData"]
      Resource  = ["*"]
      Condition = { StringEquals = { "cloudwatch:namespace" = [var.namespace] } }
    },
  ]

  allow      = { Effect = "Allow" }
  allow_role = { Effect = "Allow", Principal = { AWS = var.role_arn } }
  version    = { Version = "2012-10-17" }
}

# One expression each: a shared one would make the job's policy wait for the instance, which waits for it.
output "job" {
  value = jsonencode(merge(local.version, { Statement = [for s in local.job : merge(local.allow, s) if s.Resource[0] != null] }))
}

output "self" {
  value = jsonencode(merge(local.version, { Statement = [for s in local.self : merge(local.allow, s)] }))
}

output "scheduler" {
  value = jsonencode(merge(local.version, { Statement = [for s in local.scheduler : merge(local.allow, s) if s.Resource[0] != null] }))
}

output "notifier" {
  value = jsonencode(merge(local.version, { Statement = [for s in local.notifier : merge(local.allow, s) if s.Resource[0] != null] }))
}

output "source_bucket" {
  value = jsonencode(merge(local.version, { Statement = [for s in local.read_source : merge(local.allow_role, s)] }))
}

# In a key's own policy, * is that key.
output "source_key" {
  value = jsonencode(merge(local.allow_role, { Action = ["kms:Decrypt"], Resource = ["*"] }))
}

output "output_bucket" {
  value = local.paths.output[0]
}

output "output_prefix" {
  value = local.prefix.output
}
