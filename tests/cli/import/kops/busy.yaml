# Has nearly every field that a tenth of public manifests have.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: shop.example.com, creationTimestamp: "2024-03-01T09:00:00Z"}
spec:
  cloudProvider: aws
  channel: stable
  configBase: s3://shop-state/kops/shop.example.com
  kubernetesVersion: v1.34.2
  dnsZone: Z0123456789ABCDEFGHIJ
  masterPublicName: api.shop.example.com
  api:
    loadBalancer: {class: Network, type: Public, crossZoneLoadBalancing: true}
  kubernetesApiAccess: [203.0.113.7/24, "::/0"]
  sshAccess: [198.51.100.0/24]
  sshKeyName: operations
  networkID: vpc-0123456789abcdef0
  networkCIDR: 10.0.0.0/16
  nonMasqueradeCIDR: 100.64.0.0/10
  networking:
    cilium: {enableNodePort: true}
  subnets:
    - {name: a, zone: eu-west-1a, type: Private, cidr: 10.0.1.0/24, id: subnet-0a1}
    - {name: b, zone: eu-west-1b, type: Private, cidr: 10.0.2.0/24, id: subnet-0b1}
    - {name: c, zone: eu-west-1c, type: Private, cidr: 10.0.3.0/24, id: subnet-0c1}
    - {name: utility-a, zone: eu-west-1a, type: Utility, id: subnet-0a2}
    - {name: utility-b, zone: eu-west-1b, type: Utility, id: subnet-0b2}
    - {name: utility-c, zone: eu-west-1c, type: Utility, id: subnet-0c2}
  topology:
    dns: {type: Public}
    masters: private
    nodes: private
    bastion: {bastionPublicName: bastion.shop.example.com}
  etcdClusters:
    - name: main
      cpuRequest: 200m
      memoryRequest: 100Mi
      manager: {backupRetentionDays: 30}
      etcdMembers:
        - {name: a, instanceGroup: master-a, encryptedVolume: true, volumeSize: 40}
        - {name: b, instanceGroup: master-b, encryptedVolume: true, volumeSize: 40}
        - {name: c, instanceGroup: master-c, encryptedVolume: true, volumeSize: 40}
  authorization: {rbac: {}}
  authentication:
    aws:
      backendMode: CRD
      identityMappings:
        - {arn: "arn:aws:iam::123456789012:role/admin", username: "admin:{{SessionName}}", groups: ["system:masters"]}
  iam: {allowContainerRegistry: true, legacy: false}
  additionalPolicies:
    node: |
      [{"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": "arn:aws:s3:::shop-assets/*"}]
  kubelet: {anonymousAuth: false, maxPods: 60}
  kubeProxy: {enabled: false}
  kubeDNS: {provider: CoreDNS, nodeLocalDNS: {enabled: true}}
  kubeControllerManager: {horizontalPodAutoscalerSyncPeriod: 30s}
  cloudConfig: {manageStorageClasses: false}
  certManager: {enabled: true}
  clusterAutoscaler: {enabled: true, scaleDownUnneededTime: 5m0s}
  metricsServer: {enabled: true}
  awsLoadBalancerController: {enabled: true}
  serviceAccountIssuerDiscovery:
    discoveryStore: s3://shop-discovery/shop.example.com
    enableAWSOIDCProvider: true
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: master-a}
spec:
  role: Master
  machineType: m5.large
  minSize: 1
  maxSize: 1
  nodeLabels: {kops.k8s.io/instancegroup: master-a, tier: system}
  subnets: [a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: master-b}
spec:
  role: Master
  machineType: m5.large
  minSize: 1
  maxSize: 1
  nodeLabels: {kops.k8s.io/instancegroup: master-b, tier: system}
  subnets: [b]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: master-c}
spec:
  role: Master
  machineType: m5.large
  minSize: 1
  maxSize: 1
  nodeLabels: {kops.k8s.io/instancegroup: master-c, tier: system}
  subnets: [c]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: batch
  creationTimestamp: null
  labels: {kops.k8s.io/cluster: shop.example.com}
spec:
  role: Node
  image: 099720109477/ubuntu/images/hvm-ssd/ubuntu-jammy-22.04-amd64-server-20240207
  machineType: m5.xlarge
  minSize: 1
  maxSize: 10
  maxPrice: "0.2"
  mixedInstancesPolicy:
    instances: [m5.xlarge, c5.xlarge]
    onDemandBase: 1
    onDemandAboveBase: 0
    spotAllocationStrategy: capacity-optimized
  rootVolumeSize: 50
  rootVolumeType: gp3
  instanceMetadata: {httpTokens: required, httpPutResponseHopLimit: 2}
  cloudLabels: {k8s.io/cluster-autoscaler/shop.example.com: "1"}
  nodeLabels: {workload: batch}
  taints: ["workload=batch:NoSchedule"]
  subnets: [a]
  zones: [eu-west-1a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: bastions}
spec: {role: Bastion, machineType: t3.micro, minSize: 1, maxSize: 1, subnets: [utility-a]}
