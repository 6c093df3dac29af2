output "submit" {
  description = "The command that starts a backfill."
  value       = "AWS_REGION=${var.region} terraform/batch/submit --name ${var.name} --job NAME --shards 8"
}

output "log_group" {
  value = aws_cloudwatch_log_group.jobs.name
}

output "role_arns" {
  description = "For the policy of a bucket, key or role in another account."
  value       = { for job, role in aws_iam_role.job : job => role.arn }
}

output "policies" {
  description = "What the shards and the final job may do. The final job's also suits a role on Kubernetes."
  value       = { for job, policy in aws_iam_role_policy.job : job => policy.policy }
}
