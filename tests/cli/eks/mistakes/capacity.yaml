network: {cidr: 10.0.0.0/24} #! error invalid-range: 40 nodes start in private subnets with 33 addresses
pools: {a: {size: 20}, b: {size: 20}}
---
network: {cidr: 10.0.0.0/22} #! warning invalid-range: take 200 or more
pools: {a: {machineTypes: [m6i.large], size: 10}}
---
network: {cidr: 10.0.0.0/22, podCidr: 100.64.0.0/16}
pools: {a: {machineTypes: [m6i.large], size: 10}}
---
pools:
  a: {machineTypes: [t3.micro], size: 2} #! warning invalid-size: holds 4 pods #! error invalid-size: hold 0 of them
addons: {ebs-csi: {}}
---
pools:
  a: {machineTypes: [t3.micro], size: 1} #! warning invalid-size: the add-ons run 4
  b: {}
addons: {ebs-csi: {}}
---
pools:
  a: {machineTypes: [t3.micro], size: 1} #! error invalid-size: the add-ons run 5
  b: {}
addons: {ebs-csi: {}, efs-csi: {}}
---
pools: {a: {machineTypes: [t3.small], size: 1}, b: {size: {min: 0, max: 5}}}
addons: {cluster-autoscaler: {}, ebs-csi: {}, metrics-server: {}, cert-manager: {}}
---
pools: {a: {machineTypes: [t3.micro], size: 1}, b: {taints: [{key: own, effect: NoSchedule}]}}
addons: {coredns: {values: {tolerations: [{operator: Exists}]}}}
---
pools:
  a: {machineTypes: [t3.micro], size: 1} #! error invalid-size: have 2 pods beside their DaemonSets, and the nodes hold 1 of them
---
pools: {a: {machineTypes: [t3.micro], size: 2}}
---
network: {prefixDelegation: true}
pools: {a: {machineTypes: [t3.micro], size: 1}}
---
pools:
  a: {machineTypes: [t3.medium], kubelet: {maxPods: 110}} #! warning conflicting-fields: addresses for 17
---
pools: {a: {machineTypes: [t3.medium], kubelet: {maxPods: 110}}}
addons: {vpc-cni: {values: {env: {ENABLE_PREFIX_DELEGATION: true}}}}
---
addons:
  kube-proxy: {version: v1.25.6-eksbuild.2} #! error version-unsupported: cannot serve
---
kubernetes: "1.37"
addons:
  karpenter: {} #! warning version-unsupported: 1.15.0 or later
---
kubernetes: "1.33" #! warning version-aged: refuses `support: standard`
eks: {support: standard}
---
pools:
  a: {permissions: [ssm, external-dns]} #! warning conflicting-fields: cannot use `external-dns`
  b: {permissions: [external-dns], metadataHopLimit: 2}
  c:
    labels: {a-very-long-prefix.of-some-department.example.com/a-name-that-is-long: a} #! error invalid-value: 63
---
network: {prefixDelegation: true}
pools:
  a: {machineTypes: [t3.micro], kubelet: {maxPods: 110}} #! warning conflicting-fields: addresses for 34 pods
