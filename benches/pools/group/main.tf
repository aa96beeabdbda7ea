variable "cluster_name" {}
variable "subnet_ids" {}
variable "security_group_ids" {}

resource "aws_iam_role" "this" {
  assume_role_policy = jsonencode({ Statement = [{ Effect = "Allow", Principal = { Service = "ec2.amazonaws.com" }, Action = "sts:AssumeRole" }] })
}

resource "aws_iam_role_policy" "this" {
  role   = aws_iam_role.this.name
  policy = jsonencode({ Statement = [{ Effect = "Allow", Action = ["ec2:*", "ecr:*Get*", "eks:Describe*"], Resource = "*" }] })
}

resource "aws_launch_template" "this" {
  vpc_security_group_ids = var.security_group_ids
  metadata_options {
    http_tokens = "required"
  }
}

resource "aws_eks_node_group" "this" {
  cluster_name  = var.cluster_name
  node_role_arn = aws_iam_role.this.arn
  subnet_ids    = var.subnet_ids
  launch_template {
    id      = aws_launch_template.this.id
    version = "1"
  }
  scaling_config {
    min_size     = 1
    desired_size = 1
    max_size     = 1
  }
}
