apiVersion: terrakeel/v1
name: adopted
platform: eks
region: eu-west-1
kubernetes: "1.35"

network:
  vpc: vpc-01
  subnets:
    - {id: subnet-01, zone: eu-west-1a, type: private}
    - {id: subnet-02, zone: eu-west-1b, type: private}

eks: {adopted: true, authentication: both, creatorAdmin: true}

pools:
  managed:
    launchTemplate: {id: lt-01, version: 2, hasImage: true}
  own:
    managed: false
    role: arn:aws:iam::123456789012:role/nodes
    launchTemplate: {id: lt-02, version: $Latest}
    scalingGroup: {name: eksctl-adopted-nodegroup-own}
  new: {}

addons:
  pod-identity-agent: false
  vpc-cni: {useNodeRole: true}
