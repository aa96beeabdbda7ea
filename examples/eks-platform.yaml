# A shared cluster that uses most of the spec: Arm, GPU and spot pools, ingress, DNS and roles for pods.
apiVersion: terrakeel/v1
name: platform
platform: eks
region: us-east-1
kubernetes: "1.36"
tags: {team: platform}

network:
  cidr: 10.20.0.0/16
  zones: [use1-az1, use1-az2]
  nat: perZone
  serviceCidr: 172.21.0.0/16

api:
  allow: [203.0.113.0/24, 10.0.0.0/8]

firewall:
  - description: Prometheus, from the monitoring VPC
    from: 10.99.0.0/16
    to: nodes
    ports: [9100, 30000-30010]

eks:
  secretsEncryption: true
  support: standard
  logs: {types: [audit, authenticator], retentionDays: 365}

pools:
  system:
    os: bottlerocket
    machineTypes: [m7g.large]
    size: {min: 2, max: 4}
    kubelet: {maxPods: 24}
  batch:
    managed: false
    os: bottlerocket
    machineTypes: [c6i.xlarge, c6a.xlarge]
    size: {min: 1, max: 20}
    spot: {strategy: capacity-optimized, onDemandBase: 1, maxPrice: 0.15}
    labels: {workload: batch}
    taints: [{key: workload, value: batch, effect: NoSchedule}]
  gpu:
    machineTypes: [g6.xlarge]
    size: {min: 0, max: 2}
    zones: [use1-az1]
    disk: {size: 200, throughput: 250}
    taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
    startup:
      - sysctl -w fs.inotify.max_user_watches=524288

addons:
  aws-load-balancer-controller: {}
  cluster-autoscaler:
    values: {extraArgs: {expander: least-waste}}
  ebs-csi: {identity: irsa}
  external-dns:
    hostedZones: [Z0123456789ABCDEFGHIJ]
  aws-efs-csi-driver:
    serviceAccount: kube-system/efs-csi-controller-sa
    policies: [arn:aws:iam::aws:policy/service-role/AmazonEFSCSIDriverPolicy]
    ports: []

serviceAccounts:
  - name: reports
    namespace: analytics
    identity: irsa
    statements:
      - description: Reads the raw events
        actions: [s3:GetObject]
        resources: [arn:aws:s3:::example-events/*]

access:
  - principal: arn:aws:iam::123456789012:role/platform-admin
    role: admin
  - principal: arn:aws:iam::123456789012:role/teams/analysts
    role: view
    namespaces: [analytics]
    username: analyst:{{SessionName}}
    groups: [analysts]
