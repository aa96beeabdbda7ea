apiVersion: terrakeel/v1
name: lists
platform: eks
region: us-east-1
kubernetes: "1.35"
network:
  privateSubnets: {terraform: var.theirs.subnets}
  publicSubnets: [subnet-01, {terraform: "var.theirs.subnets[0]"}]
  podSubnets: {terraform: var.theirs.subnets}
  endpoints: [s3, logs]
api:
  allow: {terraform: var.theirs.cidrs}
eks:
  authentication: both
firewall:
  - {description: The database, from: nodes, to: sg-01, ports: [5432]}
  - {description: The mail relay, from: nodes, to: 10.9.0.0/24, ports: [25]}
pools:
  main: {}
access:
  - {principal: {terraform: var.theirs.user}, role: admin}
  - {principal: "arn:aws:iam::123456789012:role/payments", role: edit, namespaces: [payments]}
  - {principal: "arn:aws:iam::123456789012:role/payments", role: view}
addons:
  aws-load-balancer-controller: {}
