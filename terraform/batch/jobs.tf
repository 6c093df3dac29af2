locals {
  settings = merge(
    { "osrm.ready_seconds" = "900" },
    merge([
      for section, fields in var.settings : { for name, value in fields : "${section}.${name}" => jsonencode(value) }
    ]...),
    {
      for path, value in {
        "input.url"         = var.input.url
        "input.region"      = var.input.region
        "input.role_arn"    = var.input.role_arn
        "output.url"        = var.output.url
        "output.kms_key_id" = var.output.kms_key_arn
        "events.queue_url"  = try(var.events_queue.url, null)
      } : path => jsonencode(value) if value != null
    },
  )

  environment = merge(
    { for path, value in local.settings : "OSRM_DISTANCE_${upper(replace(path, ".", "_"))}" => value },
    { AWS_REGION = var.region, MAP_URL = var.map.url, OSRM_FLAGS = "--threads ${var.job.vcpus}" },
  )

  # Batch takes the first rule that matches, and retries when none does.
  reclaimed = { action = "retry", on_status_reason = "Host EC2*" }
  jobs = {
    shard = {
      environment = local.environment
      # A bad flag, setting or map would fail every attempt alike.
      rules = [local.reclaimed, { action = "exit", on_exit_code = "2" }]
    }
    finish = {
      environment = merge(local.environment, { LOCKED_RETRY_SECONDS = "600" })
      # Exit 1 is a missing share or a bad file, and each attempt would leave a failure log for the monitors.
      rules = [local.reclaimed, { action = "exit", on_exit_code = "2" }, { action = "exit", on_exit_code = "1" }]
    }
  }
}

resource "aws_cloudwatch_log_group" "jobs" {
  name              = "/aws/batch/${var.name}"
  retention_in_days = 30
}

resource "aws_batch_job_definition" "each" {
  for_each              = local.jobs
  name                  = "${var.name}-${each.key}"
  type                  = "container"
  platform_capabilities = ["EC2"]
  propagate_tags        = true

  # submit gives the command.
  container_properties = jsonencode({
    image       = var.image
    jobRoleArn  = aws_iam_role.job[each.key].arn
    environment = [for name, value in each.value.environment : { name = name, value = value }]
    resourceRequirements = [
      { type = "VCPU", value = tostring(var.job.vcpus) },
      { type = "MEMORY", value = tostring(var.job.memory_mib) },
    ]
    logConfiguration = {
      logDriver = "awslogs"
      options   = { awslogs-group = aws_cloudwatch_log_group.jobs.name, awslogs-stream-prefix = each.key }
    }
  })

  retry_strategy {
    attempts = 10

    dynamic "evaluate_on_exit" {
      for_each = each.value.rules
      iterator = rule
      content {
        action           = rule.value.action
        on_exit_code     = lookup(rule.value, "on_exit_code", null)
        on_status_reason = lookup(rule.value, "on_status_reason", null)
      }
    }
  }

  timeout {
    attempt_duration_seconds = var.job.timeout_hours * 3600
  }
}
