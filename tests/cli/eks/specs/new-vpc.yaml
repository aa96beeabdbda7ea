# All that terrakeel can create itself, under names that need shortening or that AWS reserves.
apiVersion: terrakeel/v1
name: sg-0123456789-0123456789-0123456789-0123456789-0123456789-0123456789-0123456789-0123456789-012345678
platform: eks
region: us-east-1
kubernetes: "1.36"
tags: {team: platform, for: Größe}

aws: {assumeRole: "arn:aws:iam::123456789012:role/terraform", iamPath: /platform/, namePrefix: acme-}
state:
  bucket: example-state
  region: us-east-2
  create: true
  lockTable: example-locks
  prefix: prod/eks
  role: arn:aws:iam::123456789012:role/tfstate
  kmsKey: arn:aws:kms:us-east-2:123456789012:key/1234abcd-12ab-44cd-96ef-1234567890ab

network:
  cidr: 10.8.0.0/20
  zones: [us-east-1a, us-east-1b]
  nat: perZone
  serviceCidr: 172.21.0.0/16

api: {public: true, private: false, allow: [203.0.113.0/24]}

firewall:
  - {description: Node ports, from: vpc, to: nodes, ports: [80, 30000-32767]}
  - {description: Syslog, from: pl-0123abcd, to: nodes, protocol: udp, ports: [514]}
  - {description: Path MTU discovery, from: 0.0.0.0/0, to: nodes, protocol: icmp}
  - {description: Any webhook, from: controlPlane, to: nodes, protocol: all}

eks:
  authentication: configMap
  creatorAdmin: true
  secretsEncryption: true
  deletionProtection: true
  support: standard
  logs: {types: [api, audit, authenticator, controllerManager, scheduler], retentionDays: 7}

pools:
  0123456789-0123456789-0123456789-0123456789-0123456789-01234567:
    size: {min: 1, desired: 2, max: 5}
    spot: true
    sshKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA ops@example.com
    startup: [echo one]
    kubelet: {maxPods: 30}
    tags: {role: web}
    detailedMonitoring: true
    metadataHopLimit: 2
  arm:
    os: bottlerocket
    machineTypes: [m7g.large]
    kubelet: {evictionHard: {memory.available: 5%}}
  gpu:
    machineTypes: [g6.xlarge]
    size: {min: 0, max: 2}
    zones: [us-east-1a]
    disk: {size: 200, type: gp3, iops: 4000, throughput: 500}
    taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
  spot:
    managed: false
    os: bottlerocket
    machineTypes: [c6i.large, c6a.large]
    size: {min: 0, desired: 1, max: 9}
    spot: {strategy: lowest-price, onDemandBase: 1, onDemandPercent: 20, maxPrice: 0.10}
    disk: {type: io2, iops: 1000}
    labels: {workload: batch}
    taints: [{key: workload, value: batch, effect: NoExecute}]
    policies: [arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore]
    statements:
      - {description: Reads the models, actions: [s3:GetObject], resources: ["arn:aws:s3:::models/*"]}

access:
  - {principal: "arn:aws:iam::123456789012:user/people/zoe", role: admin}
  - {principal: "arn:aws:iam::123456789012:role/teams/support", role: view}
  - {principal: "arn:aws:iam::123456789012:role/deploy", role: edit, namespaces: [shop, default]}
  - {principal: "arn:aws:iam::123456789012:role/audit", username: "audit:{{SessionName}}", groups: [auditors]}

addons:
  vpc-cni: {version: v1.20.0-eksbuild.1, values: {env: {ENABLE_PREFIX_DELEGATION: "true"}}}
  ebs-csi: {identity: irsa}
  metrics-server: true
  cloudwatch: {retentionDays: 14}
  xray: {}
  cluster-autoscaler: {version: 9.50.0, repository: "oci://registry.example.com/charts"}
  aws-load-balancer-controller: {values: {replicaCount: 1}}
  external-dns: {hostedZones: [Z0123456789ABCDEFGHIJ]}
  aws-efs-csi-driver:
    serviceAccount: kube-system/efs-csi-controller-sa
    policies: [arn:aws:iam::aws:policy/service-role/AmazonEFSCSIDriverPolicy]
    ports: [9909]

serviceAccounts:
  - name: reports
    namespace: analytics
    create: true
    statements:
      - description: Reads the raw events
        actions: [s3:GetObject, s3:ListBucket]
        resources: ["arn:aws:s3:::events", "arn:aws:s3:::events/*"]
  - {name: web, namespace: shop, identity: irsa, policies: ["arn:aws:iam::123456789012:policy/web"]}
audit:
  waive: [{code: open-to-world, address: module.legacy, reason: It is being retired}]
