locals {
  lambda_dir = coalesce(var.lambda_dir, "${path.module}/../dist/lambda")

  lambda_variables = {
    scheduler = {
      INSTANCE_ID    = aws_instance.job.id
      INSTANCE_TYPES = join(",", local.instance_types)
      WINDOW_MINUTES = max(var.windows[*].minutes...)
      OUTPUT_BUCKET  = module.policy.output_bucket
    }
    notifier = { NAMESPACE = local.namespace }
  }
  lambda_timeouts = { scheduler = 900, notifier = 60 }
}

resource "aws_cloudwatch_log_group" "lambda" {
  for_each          = local.lambda_timeouts
  name              = "/aws/lambda/${var.name}-${each.key}"
  retention_in_days = 90
}

resource "aws_lambda_function" "each" {
  for_each         = local.lambda_timeouts
  function_name    = "${var.name}-${each.key}"
  role             = aws_iam_role.each[each.key].arn
  runtime          = "nodejs24.x"
  architectures    = ["arm64"]
  handler          = "index.handler"
  filename         = "${local.lambda_dir}/${each.key}.zip"
  source_code_hash = filebase64sha256("${local.lambda_dir}/${each.key}.zip")
  memory_size      = 256
  timeout          = each.value

  environment {
    variables = merge(local.lambda_variables[each.key], {
      DEPLOYMENT    = var.name
      SHADOW        = local.shadows
      TOPIC_ARN     = aws_sns_topic.outcomes.arn
      OUTPUT_PREFIX = module.policy.output_prefix
    })
  }

  depends_on = [aws_iam_role_policy.lambda_logs]
}

# By default Lambda keeps trying for six hours, and a start that late would have no safety stop.
resource "aws_lambda_function_event_invoke_config" "scheduler" {
  function_name                = aws_lambda_function.each["scheduler"].function_name
  maximum_event_age_in_seconds = 600
}
