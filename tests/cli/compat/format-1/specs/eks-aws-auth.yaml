# Maps people and nodes through the aws-auth ConfigMap, which Terraform then owns.
apiVersion: terrakeel/v1
name: legacy
platform: eks
region: ap-northeast-1
kubernetes: "1.35"

eks:
  authentication: configMap
  creatorAdmin: true

pools:
  nodes:
    managed: false
    machineTypes: [t3.medium]
    size: 2

access:
  - principal: arn:aws:iam::123456789012:user/developer
    role: admin
  - principal: arn:aws:iam::123456789012:role/teams/support
    role: view
