apiVersion: terrakeel/v1
name: full.example.com
platform: kops
region: eu-west-1
kubernetes: 1.36.4
tags: {team: platform}
aws:
  account: "123456789012"
  permissionsBoundary: arn:aws:iam::123456789012:policy/boundary
  assumeRole: arn:aws:iam::123456789012:role/terraform
  iamPath: /platform/
  namePrefix: acme-
state:
  bucket: full-state
  region: eu-central-1
  create: true
  lockTable: full-locks
  prefix: prod/kops
  role: arn:aws:iam::123456789012:role/tfstate
  kmsKey: arn:aws:kms:eu-central-1:123456789012:key/1234abcd-12ab-44cd-96ef-1234567890ab

kops:
  stateStore: s3://full-kops/clusters
  createStateStore: true
  adminRole: true
  dns: {zone: example.com, private: false}
  jumpHost: {allow: [198.51.100.0/24]}
  cluster:
    kubeDNS: {nodeLocalDNS: {enabled: true}}
    networking: {cilium: {enablePrometheusMetrics: true}}
    etcdClusters: [{name: main, cpuRequest: 300m, manager: {backupRetentionDays: 30}}]

network:
  cidr: 10.8.0.0/16
  zones: [euw1-az1, euw1-az2, euw1-az3]
  nat: perZone
  cni: cilium
  podCidr: 172.20.0.0/16
  serviceCidr: 172.21.0.0/20

api:
  public: true
  allow: [203.0.113.0/24, 10.0.0.0/8]
  names: [kubernetes.example.com]

firewall:
  - {description: Metrics, from: vpc, to: controlPlane, protocol: tcp, ports: [9100]}

controlPlane:
  count: 3
  machineTypes: [m6g.large, m7g.large]
  spot: {strategy: capacity-optimized, onDemandBase: 0, onDemandPercent: 0, maxPrice: 0.2}
  disk: {size: 64, type: gp3, iops: 4000, throughput: 250}
  subnets: private
  zones: [euw1-az1, euw1-az2]
  labels: {tier: control}
  taints: [{key: quiet, value: "true", effect: NoExecute}]
  tags: {backup: daily}
  policies: [arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore]
  statements:
    - {description: Reads the audit policy, actions: [s3:GetObject], resources: ["arn:aws:s3:::audit/*"]}
    - {description: Keeps to one bucket, effect: deny, exceptActions: ["ec2:*"], exceptResources: ["arn:aws:s3:::audit/*"],
       conditions: {StringEquals: {s3:ResourceAccount: "210987654321"}}}
  sshKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl ops
  startup: [sysctl -w vm.max_map_count=262144]
  detailedMonitoring: true
  metadataHopLimit: 2
  kops: {cpuCredits: standard}

pools:
  web:
    machineTypes: [m6i.large, m5.large]
    size: {min: 2, max: 8}
    spot: {strategy: lowest-price, onDemandBase: 1, onDemandPercent: 20, maxPrice: 0.15}
    disk: {size: 80, type: gp3, iops: 3000, throughput: 125}
    subnets: public
    zones: [euw1-az1]
    labels: {node-role.kubernetes.io/web: ""}
    taints: [{key: web, value: only, effect: PreferNoSchedule}]
    tags: {tier: web}
    policies: [arn:aws:iam::123456789012:policy/assets]
    statements:
      - {description: Reads the assets, actions: [s3:GetObject], resources: ["arn:aws:s3:::assets/*"]}
      - {description: Keeps to one bucket, effect: deny, exceptActions: ["ec2:*"], exceptResources: ["arn:aws:s3:::assets/*"],
         conditions: {StringEquals: {s3:ResourceAccount: "210987654321"}}}
    sshKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl ops
    startup: ['echo "${HOSTNAME}" > /etc/motd']
    detailedMonitoring: true
    metadataHopLimit: 2
    kops:
      kubelet: {maxPods: 50}
      mixedInstancesPolicy: {spotInstancePools: 2}

access:
  - {principal: "arn:aws:iam::123456789012:role/teams/support", role: view}
  - {principal: "arn:aws:iam::123456789012:user/zoe", role: edit, namespaces: [shop]}
  - {principal: "arn:aws:iam::123456789012:role/audit", username: "audit:{{SessionName}}", groups: [auditors]}

addons:
  cluster-autoscaler: {kops: {expander: least-waste}}
  metrics-server: {}
  aws-load-balancer-controller: {kops: {enableWAFv2: true}}

helm:
  repository: oci://registry.example.com/charts
  releases:
    argocd:
      repository: https://argoproj.github.io/argo-helm
      chart: argo-cd
      version: 10.11.0
      namespace: delivery
      timeoutSeconds: 900
      values: {server: {replicas: 2}, vpc: {terraform: aws_vpc.main.id}}
      secretValues:
        auth.password: {env: ARGOCD_PASSWORD}
        database.password: {awsSecret: shop/database, key: password}
        token: {ssmParameter: /shop/token}
audit:
  waive: [{code: open-to-world, address: module.legacy, reason: It is being retired}]
