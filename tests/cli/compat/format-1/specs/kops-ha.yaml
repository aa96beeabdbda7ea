# A private cluster that survives the loss of a zone. Run terrakeel from the VPC, or from a network connected to it.
apiVersion: terrakeel/v1
name: ha.example.com
platform: kops
region: us-east-1
kubernetes: 1.36.4

kops:
  adminRole: true
  cluster:
    kubeAPIServer:
      auditLogMaxAge: 30

network:
  zones: [us-east-1a, us-east-1b, us-east-1c]
  nat: perZone
  cni: calico

api:
  public: false
  allow: [10.0.0.0/8]

controlPlane:
  count: 3
  machineTypes: [m5.large]

pools:
  nodes:
    machineTypes: [m5.large, c5.large, t3.large]
    size: {min: 3, max: 6}
    spot: {onDemandBase: 1}
  batch:
    machineTypes: [c5.xlarge]
    size: {min: 1, max: 10}
    spot: true
    labels: {workload: batch}
    taints: [{key: workload, value: batch, effect: NoSchedule}]
    kops:
      rollingUpdate: {maxSurge: 50%}

addons:
  cluster-autoscaler: {}

access:
  - principal: arn:aws:iam::123456789012:role/developers
    role: edit
    namespaces: [apps]
  - principal: arn:aws:iam::123456789012:role/support
    role: view
