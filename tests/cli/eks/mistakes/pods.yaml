network: {podCidr: 10.0.0.0/18} #! error overlapping-ranges: the VPC's
---
network: {podCidr: 10.100.0.0/16} #! error overlapping-ranges: Services
---
network: {podCidr: 192.168.0.0/16} #! error invalid-range: 100.64.0.0/10
---
network: {podCidr: 100.64.0.0/10} #! error invalid-range: /16 to /24
---
network: {podSubnets: [subnet-01]} #! error ineffective-field: set `podCidr`
---
network: {privateSubnets: [subnet-01, subnet-02], podCidr: 100.64.0.0/16} #! error ineffective-field: `podSubnets`
---
network: {ipv6: pods, prefixDelegation: true} #! error ineffective-field: IPv6
---
network: {prefixDelegation: true} #! error ineffective-field: `vpc-cni`
eks: {autoMode: true}
---
network: {prefixDelegation: true} #! error conflicting-fields: ENABLE_PREFIX_DELEGATION
addons: {vpc-cni: {values: {env: {ENABLE_PREFIX_DELEGATION: "false"}}}}
---
network: {prefixDelegation: true}
pools:
  a: {machineTypes: [t2.large]} #! error conflicting-fields: Nitro
  c: {launchTemplate: {id: lt-01, version: 1}} #! warning conflicting-fields: `maxPods`
  d: #! error missing-field: how many pods
    machineTypes: [m99.large] #! warning not-in-catalog: m99.large
