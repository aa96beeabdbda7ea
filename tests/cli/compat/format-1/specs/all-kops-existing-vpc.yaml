apiVersion: terrakeel/v1
name: tenant.corp.example.com
platform: kops
region: cn-north-1
kubernetes: 1.35.8

kops:
  stateStore: s3://corp-kops
  dns: {zone: Z0123456789ABCDEFGHIJ, private: true}
  securityGroups: {api: sg-0a1, controlPlane: sg-0a2, nodes: {terraform: 'lower("SG-0A3")'}}

network:
  vpc: {terraform: 'lower("VPC-0A1")'}
  subnets:
    - {id: subnet-0a1, zone: cn-north-1a, type: private}
    - {id: subnet-0a2, zone: cn-north-1b, type: private}
  cni: amazon-vpc

api: {public: false}

controlPlane:
  image: ami-0a1
  securityGroups: [sg-0b1]
  instanceProfile: arn:aws-cn:iam::123456789012:instance-profile/control-plane
  sshKey: {terraform: 'lower("OPS")'}

pools:
  nodes:
    image: {terraform: 'lower("AMI-0A2")'}
    securityGroups: [sg-0b2, {terraform: 'lower("SG-0B3")'}]
    targetGroups: ["arn:aws-cn:elasticloadbalancing:cn-north-1:123456789012:targetgroup/shop/0123456789abcdef"]
    instanceProfile: arn:aws-cn:iam::123456789012:instance-profile/nodes

access:
  - {principal: {terraform: 'format("arn:aws-cn:iam::123456789012:role/ops/%s", "admin")'}, role: admin}
