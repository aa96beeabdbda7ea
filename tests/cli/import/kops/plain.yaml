apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: shop.example.com}
spec:
  cloudProvider: aws
  api: {dns: {}}
  kubernetesVersion: 1.35.8
  kubernetesApiAccess: [203.0.113.0/24]
  networkCIDR: 172.20.0.0/16
  networking:
    kubenet: {}
  subnets:
    - {name: a, type: Public, zone: eu-west-1a}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: master-a}
spec: {role: Master, subnets: [a]}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: nodes}
spec:
  role: Node
  subnets: [a]
