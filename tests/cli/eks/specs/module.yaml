# Modules for the user's own root modules to call.
apiVersion: terrakeel/v1
name: called
platform: eks
region: eu-west-1
kubernetes: "1.36"

terraform: {module: true}
aws: {account: "123456789012"}
tags: {team: platform}
eks: {authentication: both}

pools:
  web: {size: 2}
  own: {managed: false, size: 1}
  burst: {karpenter: {}}

access:
  - {principal: "arn:aws:iam::123456789012:role/admin", role: admin}
