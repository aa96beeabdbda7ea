apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: shop, region: eu-west-1, version: "1.16"}
nodeGroups:
  - name: web
    instanceType: m5.xlarge
    minSize: 2
    maxSize: 6
    privatenetworking: true
    ami: ami-0123456789abcdef0
    amiFamily: AmazonLinux2
    taints: {dedicated: "web:PreferNoSchedule"}
    tags: {k8s.io/cluster-autoscaler/shop: owned}
    ssh: {publicKeyName: operations}
    iam:
      withAddonPolicies: {autoScaler: true, ebs: true}
    preBootstrapCommands:
      - yum install -y htop
    overrideBootstrapCommand: /etc/eks/bootstrap.sh shop
