variable "theirs" {
  description = "What exists already"
  type        = object({ subnets = list(string), cidrs = set(string), user = string })
}
