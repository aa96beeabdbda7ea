# Fits into what a team already has: its VPC, state bucket, target group, key pair and roles.
apiVersion: terrakeel/v1
name: shop-production
platform: eks
region: ap-northeast-1
kubernetes: "1.36"
tags: {team: shop}

aws:
  account: "123456789012"

state:
  bucket: shop-terraform-state

network:
  vpc: vpc-0a1b2c3d4e5f60718
  subnets:
    - {id: subnet-0a000000000000001, zone: ap-northeast-1a, type: public}
    - {id: subnet-0a000000000000002, zone: ap-northeast-1c, type: public}
    - {id: subnet-0a000000000000003, zone: ap-northeast-1d, type: public}

pools:
  system:
    machineTypes: [m6i.large]
    size: 2
  workers:
    managed: false
    machineTypes: [m5.large, m5a.large]
    size: {min: 2, max: 10}
    spot: {onDemandBase: 0, onDemandPercent: 0}
    disk: {size: 50, type: gp3, iops: 3000}
    sshKey: shop-operations
    labels: {lifecycle: spot}
    securityGroups: [sg-0a000000000000001]
    targetGroups:
      - arn:aws:elasticloadbalancing:ap-northeast-1:123456789012:targetgroup/shop/0123456789abcdef
    policies:
      - arn:aws:iam::123456789012:policy/shop-assets

addons:
  cluster-autoscaler: {}
  cloudwatch: {}
  xray: {}
  metrics-server: {}

access:
  - principal: arn:aws:iam::123456789012:role/platform-admin
    role: admin
  - principal: arn:aws:iam::123456789012:role/service-role/codebuild-deploy
    role: edit
    namespaces: [shop]
