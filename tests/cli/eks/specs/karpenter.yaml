# Karpenter on Fargate with IPv6, in a new VPC whose CIDRs the spec chooses.
apiVersion: terrakeel/v1
name: 0123456789-0123456789-0123456789-0123456789-0123456789-0123456789-0123456789-0123456789-0123456789
platform: eks
region: us-east-1
kubernetes: "1.36"

network:
  cidr: 192.168.0.0/16
  subnets:
    - {zone: us-east-1a, type: public, cidr: 192.168.0.0/24}
    - {zone: us-east-1a, type: private, cidr: 192.168.64.0/18}
    - {zone: us-east-1b, type: private, cidr: 192.168.128.0/18}
    - {zone: us-east-1-bos-1a, type: private, cidr: 192.168.16.0/20}
  ipv6: pods
  hostnames: resource
  endpoints: [s3]

eks: {creatorAdmin: true}

fargate:
  system: {selectors: [{namespace: kube-system}, {namespace: external-secrets}, {namespace: velero}]}

pools:
  any: {karpenter: true}
  gpu:
    karpenter:
      nodePool: {limits: {nvidia.com/gpu: 8}, disruption: {consolidateAfter: 10m}}
      nodeClass: {instanceStorePolicy: RAID0}
    machineTypes: [g6.xlarge, g6.2xlarge]
    spot: true
    subnets: public
    disk: {size: 200, iops: 4000, throughput: 250, key: 1234abcd-12ab-44cd-96ef-1234567890ab}
    labels: {workload: training}
    taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
    kubelet: {maxPods: 30}
    startup: [echo one]
    detailedMonitoring: true
    metadataTokens: optional
  small:
    karpenter: true
    os: bottlerocket
    machineTypes: [m7g.large]
    osConfig: {motd: Hello}

addons:
  karpenter: {version: 1.13.0, nodePolicies: [arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore]}
  external-secrets: {secrets: [shop/*, "arn:aws:ssm:us-east-1:123456789012:parameter/shared"]}
  velero: {bucket: shop-backups}
terraform: {files: []}
manifests: []
namespaces: {shop: {labels: {team: shop}}}
helm:
  repository: https://charts.example.com
  releases:
    base: {version: 1.0.0, ports: [15017]}
    shop: {version: 1.0.0, dependsOn: [base], valuesFiles: []}
