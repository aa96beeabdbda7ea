# A small cluster for little money: kops on spot instances, with no NAT gateway and no fee for the control plane.
apiVersion: terrakeel/v1
name: thrift.example.com
platform: kops
region: ap-northeast-1
kubernetes: 1.36.4

kops:
  stateStore: s3://thrift-kops-state
  createStateStore: true

network:
  cidr: 10.0.0.0/16
  zones: [ap-northeast-1a, ap-northeast-1c, ap-northeast-1d]
  nat: none
  cni: amazon-vpc

api:
  allow: [203.0.113.0/24]

controlPlane:
  count: 1
  machineTypes: [m5.large]
  spot: {maxPrice: 0.1}
  sshKey: thrift-operations

pools:
  nodes:
    machineTypes: [t3.medium]
    size: 2
    spot: {maxPrice: 0.05}
    sshKey: thrift-operations

firewall:
  - description: Node ports, from load balancers in the VPC
    from: 10.0.0.0/16
    to: nodes
    ports: [30000-32767]

access:
  - principal: arn:aws:iam::123456789012:role/kubernetes-admin
    role: admin
  - principal: arn:aws:iam::123456789012:user/developer
    role: edit
