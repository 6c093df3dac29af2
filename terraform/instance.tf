locals {
  instance_type  = coalesce(var.instance_type, var.architecture == "arm64" ? "t4g.xlarge" : "t3a.xlarge")
  instance_types = compact([local.instance_type, var.fallback_instance_type])

  shadows   = var.shadow_url != null
  scheduled = var.enabled || local.shadows
  has_queue = var.events_queue != "none"

  # What common.tf asks of each module. A shadow run must not tell the loaders of its files.
  output       = merge(var.output, { url = coalesce(var.shadow_url, var.output.url) })
  queue_url    = local.shadows ? null : one(aws_sqs_queue.events[*].url)
  own_settings = ["host", "osrm.served_profiles", "run.deadline_seconds", "run.work_dir"]
}

# Read at each boot; src/host/deployment.ts is the other end.
resource "aws_ssm_parameter" "deployment" {
  name = "/${var.name}/deployment"
  type = "String"
  tier = "Intelligent-Tiering"
  insecure_value = jsonencode({
    enabled   = local.scheduled
    time_zone = var.time_zone
    windows   = var.windows
    settings  = local.settings
  })
}

# aws_instance has no initialization rate, and takes a stopped instance's lack of a public address for a change.
resource "aws_launch_template" "job" {
  name = var.name

  network_interfaces {
    subnet_id                   = var.subnet_id
    security_groups             = [aws_security_group.instance.id]
    associate_public_ip_address = var.public_ip
    delete_on_termination       = true
  }

  block_device_mappings {
    device_name = "/dev/sda1"
    ebs {
      volume_type                = "gp3"
      volume_size                = var.volume_gb
      throughput                 = var.volume_throughput
      iops                       = max(3000, 4 * var.volume_throughput)
      volume_initialization_rate = var.volume_initialization_rate
      encrypted                  = true
      kms_key_id                 = var.volume_kms_key_arn
      delete_on_termination      = true
    }
  }
}

resource "aws_instance" "job" {
  ami                                  = var.ami_id
  instance_type                        = local.instance_type
  iam_instance_profile                 = aws_iam_instance_profile.instance.name
  instance_initiated_shutdown_behavior = "stop"
  tags                                 = { Name = var.name }

  launch_template {
    id      = aws_launch_template.job.id
    version = aws_launch_template.job.latest_version
  }

  # Only what never changes: cloud-init writes it once, and new user data would restart the instance.
  user_data_replace_on_change = true
  user_data = join("\n", ["#cloud-config", yamlencode({
    write_files = [{
      path    = "/etc/osrm-distance/instance.env"
      content = "AWS_REGION=${var.region}\nOSRM_DISTANCE_HOST_PARAMETER=${aws_ssm_parameter.deployment.name}\n"
    }]
  })])

  dynamic "credit_specification" {
    for_each = can(regex("^t[0-9]", local.instance_type)) ? ["unlimited"] : []
    content {
      cpu_credits = credit_specification.value
    }
  }

  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }

  lifecycle {
    # Terraform would start the instance to change its type, and so run the job. The scheduler sets it at each start.
    ignore_changes = [instance_type, credit_specification, launch_template]
    # Rather than the template's version, which a new tag changes too.
    replace_triggered_by = [aws_launch_template.job.network_interfaces, aws_launch_template.job.block_device_mappings]
  }

  # Its first boot runs doctor, which needs the access.
  depends_on = [aws_iam_role_policy.job]
}

resource "aws_sqs_queue" "events" {
  count                     = local.has_queue ? 1 : 0
  name                      = "${var.name}-published${var.events_queue == "fifo" ? ".fifo" : ""}"
  fifo_queue                = var.events_queue == "fifo"
  message_retention_seconds = 14 * 86400
  sqs_managed_sse_enabled   = var.messages_kms_key_arn == null ? true : null
  kms_master_key_id         = var.messages_kms_key_arn
}
