variable "partition" {
  type    = string
  default = "aws"
}

variable "input" {
  type = object({ url = string, kms_key_arn = optional(string), role_arn = optional(string) })
}

variable "output" {
  type = object({ url = string, kms_key_arn = optional(string) })
}

variable "role_arn" {
  description = "The instance's role."
  type        = string
}

variable "instance_arn" {
  type = string
}

variable "parameter_arn" {
  type = string
}

variable "topic_arn" {
  type = string
}

variable "namespace" {
  description = "The notifier's CloudWatch namespace."
  type        = string
}

variable "queue_arn" {
  type    = string
  default = null
}

variable "volume_kms_key_arn" {
  type    = string
  default = null
}
