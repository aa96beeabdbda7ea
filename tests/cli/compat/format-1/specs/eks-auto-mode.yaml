# EKS runs the nodes, their network, volumes and load balancers.
apiVersion: terrakeel/v1
name: auto
platform: eks
region: eu-west-1
kubernetes: "1.36"

eks:
  autoMode: true
  zonalShift: true

addons:
  metrics-server: {}

access:
  - {principal: "arn:aws:iam::123456789012:role/platform-admin", role: admin}
