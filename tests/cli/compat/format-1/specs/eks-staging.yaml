# Production, smaller: one pool fewer, and a target group of its own so that it takes no real traffic.
extends: eks-production.yaml
name: shop-staging

pools:
  system: null
  workers:
    size: {min: 1, max: 3}
    targetGroups:
      - arn:aws:elasticloadbalancing:ap-northeast-1:123456789012:targetgroup/shop-staging/fedcba9876543210
    policies: []
