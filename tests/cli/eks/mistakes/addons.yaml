addons:
  metric-server: {} #! error unknown-field: did you mean `metrics-server`?
  a b: {} #! error invalid-value: not an add-on's name
  vendor_thing: {} #! warning not-in-catalog: treats it as an EKS add-on
  cert-manager: true
  ebs-csi: {}
  aws-ebs-csi-driver: {} #! error duplicate: listed twice
  vpc-cni: false #! error invalid-value: no node becomes Ready
  nvidia-device-plugin: {} #! error ineffective-field: no pool needs
  aws-node-termination-handler: {} #! error ineffective-field: no pool needs
---
addons:
  pod-identity-agent: false #! error conflicting-fields: `eks.identity: irsa`
---
eks: {identity: irsa}
addons: {pod-identity-agent: false}
---
addons:
  coredns:
    version: latest #! error invalid-value: v1.2.3-eksbuild.1
    repository: https://charts.example.com #! error ineffective-field: which EKS installs
    hostedZones: [Z1] #! error ineffective-field: on coredns
    retentionDays: 7 #! error ineffective-field: on coredns
    serviceAccount: a/b #! error ineffective-field: is fixed
    identity: irsa #! error ineffective-field: does not call AWS
    role: arn:aws:iam::123456789012:role/a #! error ineffective-field: does not call AWS
    policies: [arn:aws:iam::aws:policy/A] #! error ineffective-field: does not call AWS
  external-dns:
    version: ^1.2 #! error invalid-value: `1.2.3`
    hostedZones: [example.com] #! error invalid-value: hosted zone's id
    repository: charts.example.com #! error invalid-value: `https://` or `oci://`
  xray:
    repository: https://me:secret@charts.example.com #! error invalid-value: holds credentials
    role: arn:aws:iam::123456789012:role/a
    policies: [arn:aws:iam::aws:policy/A] #! error ineffective-field: a role of your own
  cloudwatch: {retentionDays: 2} #! error invalid-value: 1, 3, 5
  adot: {serviceAccount: a/b} #! error ineffective-field: without permissions
  kube-state-metrics: {policies: [arn:aws:iam::aws:policy/A]} #! error ineffective-field: serviceAccount: NAMESPACE/NAME
  fluent-bit: {serviceAccount: logs, policies: [arn:aws:iam::aws:policy/A]} #! error invalid-value: `NAMESPACE/NAME`
  snapshot-controller: {ports: [https]} #! error invalid-value: not a port
---
addons: {external-dns: {hostedZones: []}} #! error invalid-value: for the default
helm: {repository: "ftp://charts.example.com"} #! error invalid-value: not a Helm repository
---
serviceAccounts:
  - {namespace: a, policies: [arn:aws:iam::aws:policy/A]} #! error missing-field: `name`
  - {name: b, policies: [arn:aws:iam::aws:policy/A]} #! error missing-field: `namespace`
  - {name: c, namespace: a} #! error missing-field: no permissions
  - {name: D, namespace: a, policies: [arn:aws:iam::aws:policy/A]} #! error invalid-value: service account's name
  - {name: c, namespace: a, policies: [arn:aws:iam::aws:policy/A]} #! error duplicate: listed twice
  - {name: aws-node, namespace: kube-system, policies: [arn:aws:iam::aws:policy/A]} #! error duplicate: addons.vpc-cni.policies
  - {name: e, namespace: a, role: "arn:aws:iam::123456789012:role/a", statements: []} #! error ineffective-field: your own
  - name: f
    namespace: a
    statements:
      - {actions: ["s3:*"], resources: ["*"]} #! error missing-field: `description`
      - {description: "", actions: ["s3:*"], resources: ["*"]} #! error invalid-value: say why
      - {description: A, resources: ["*"]} #! error missing-field: `actions`
      - {description: A, actions: ["s3:*"]} #! error missing-field: `resources`
      - {description: A, actions: [], resources: ["*"]} #! error invalid-value: `actions` is empty
      - {description: A, actions: ["s3:*"], resources: []} #! error invalid-value: `resources` is empty
      - {description: A, actions: [GetObject], resources: ["*"]} #! error invalid-value: not an IAM action
      - {description: A, actions: ["s3:*"], resources: [bucket]} #! error invalid-value: not an ARN
      - {description: A, actions: ["s3:*"], resources: ["arn:aws-cn:s3:::a"]} #! error invalid-value: partition
---
addons:
  xray: {}
  fluent-bti: {} #! warning not-in-catalog: did you mean `fluent-bit`
helm:
  repository: https://charts.example.com
  releases:
    xray: {namespace: kube-system, version: 1.0.0} #! error duplicate: the add-on xray
---
helm: {repository: "https://charts.example.com"} #! warning ineffective-field: from a chart
---
addons:
  aws-efs-csi-driver: {}
  efs-csi: {} #! error duplicate: both install aws-efs-csi-driver
---
tags:
  kubernetes.io/team: a #! warning ineffective-field: ebs-csi cannot take
  note: "a: b" #! warning ineffective-field: aws-load-balancer-controller cannot take
addons:
  ebs-csi: {secrets: [a]} #! error ineffective-field: on ebs-csi
  aws-load-balancer-controller: {bucket: abc} #! error ineffective-field: `bucket`
  cert-manager: {identity: irsa} #! error ineffective-field: has no role
  velero: {} #! error missing-field: `bucket` is missing
  neuron-device-plugin: {} #! error ineffective-field: no pool needs
  external-secrets:
    secrets: ["arn:aws:s3:::a"] #! error invalid-value: not the name or ARN of a secret
helm:
  releases:
    velero: {repository: "https://charts.example.com", version: 1.0.0} #! error duplicate: in velero
---
addons:
  velero: {bucket: "s3://a"} #! error invalid-value: not a bucket's name
  external-secrets:
    role: arn:aws:iam::123456789012:role/own
    secrets: [a] #! error ineffective-field: remove `role`
