# One pool in each way that people write them. The benchmark copies whatever is named pool0.

resource "aws_iam_role" "pool0" {
  assume_role_policy = jsonencode({ Statement = [{ Effect = "Allow", Principal = { Service = "ec2.amazonaws.com" }, Action = "sts:AssumeRole" }] })
}

resource "aws_iam_role_policy" "pool0" {
  role   = aws_iam_role.pool0.name
  policy = jsonencode({ Statement = [{ Effect = "Allow", Action = ["ec2:*", "ecr:*Get*", "eks:Describe*"], Resource = "*" }] })
}

resource "aws_launch_template" "pool0" {
  vpc_security_group_ids = [aws_security_group.all.id]
  metadata_options {
    http_tokens = "required"
  }
}

resource "aws_eks_node_group" "pool0" {
  cluster_name  = aws_eks_cluster.main.name
  node_role_arn = aws_iam_role.pool0.arn
  subnet_ids    = [aws_subnet.nodes.id]
  launch_template {
    id      = aws_launch_template.pool0.id
    version = "1"
  }
  scaling_config {
    min_size     = 1
    desired_size = 1
    max_size     = 1
  }
}

resource "aws_iam_role" "each" {
  for_each           = toset(["pool0"])
  assume_role_policy = jsonencode({ Statement = [{ Effect = "Allow", Principal = { Service = "ec2.amazonaws.com" }, Action = "sts:AssumeRole" }] })
}

resource "aws_iam_role_policy" "each" {
  for_each = aws_iam_role.each
  role     = each.value.name
  policy   = jsonencode({ Statement = [{ Effect = "Allow", Action = ["ec2:*", "ecr:*Get*", "eks:Describe*"], Resource = "*" }] })
}

resource "aws_launch_template" "each" {
  for_each               = toset(["pool0"])
  vpc_security_group_ids = [aws_security_group.all.id]
  metadata_options {
    http_tokens = "required"
  }
}

resource "aws_eks_node_group" "each" {
  for_each      = toset(["pool0"])
  cluster_name  = aws_eks_cluster.main.name
  node_role_arn = aws_iam_role.each[each.key].arn
  subnet_ids    = [aws_subnet.nodes.id]
  launch_template {
    id      = aws_launch_template.each[each.key].id
    version = "1"
  }
  scaling_config {
    min_size     = 1
    desired_size = 1
    max_size     = 1
  }
}

module "group" {
  source             = "./group"
  for_each           = toset(["pool0"])
  cluster_name       = aws_eks_cluster.main.name
  subnet_ids         = [aws_subnet.nodes.id]
  security_group_ids = [aws_security_group.all.id]
}
