network: {cni: bridge} #! error invalid-value: not for kops
---
network: {zones: [eu-west-1a]}
---
network: {zones: []} #! error invalid-zone: no zone
---
network: {cidr: 100.64.0.0/16} #! error overlapping-ranges: CIDR of pods #! error overlapping-ranges: CIDR of Services
---
network: {cidr: 100.100.0.0/16, cni: amazon-vpc}
---
network: {cni: amazon-vpc, podCidr: 172.20.0.0/16} #! error ineffective-field: VPC addresses
---
network: {podCidr: 172.20.0.0/16, serviceCidr: 172.20.16.0/20} #! error overlapping-ranges: that of pods
---
network: {cni: kubenet} #! error conflicting-fields: one route table
---
network: {cni: kubenet, nat: none}
---
network: #! error conflicting-fields: a public load balancer for the API needs a public subnet
  vpc: vpc-1
  subnets: [{id: subnet-1, zone: eu-west-1a, type: private}]
---
network: {nat: none}
api: {public: false} #! error conflicting-fields: `network.nat: single`
---
network: #! error conflicting-fields: needs a public subnet in eu-west-1b
  vpc: vpc-1
  subnets:
    - {id: subnet-1, zone: eu-west-1a, type: public}
    - {id: subnet-2, zone: eu-west-1b, type: private}
    - {id: subnet-3, zone: eu-west-1a, type: private}
controlPlane: {zones: [eu-west-1b]}
---
api: {allow: [10.0.0.0/8]} #! error conflicting-fields: only private CIDRs
---
api: {allow: []} #! error invalid-value: is empty
---
api: {private: true} #! error ineffective-field: no effect on kops
---
kops: {dns: {zone: example.org}} #! error conflicting-fields: is not in `example.org`
---
kops: {dns: {zone: ample.com}} #! error conflicting-fields: is not in `ample.com`
---
kops: {dns: {zone: example.com.}}
---
name: demo.k8s.local #! error conflicting-fields: must be in the zone
kops: {dns: {zone: Z0123}}
---
kops: {dns: {private: true}} #! error missing-field: `zone`
---
kops: {securityGroups: {api: sg-1}} #! error needs-existing-vpc: already exists
---
kops: {jumpHost: {allow: [198.51.100.0/24]}} #! error missing-field: controlPlane.sshKey
---
controlPlane: {sshKey: ops}
kops: {jumpHost: {allow: [0.0.0.0/0]}} #! warning open-to-world: every address
---
network:
  vpc: vpc-0a
  subnets:
    - {id: subnet-0a, zone: eu-west-1a, type: public}
    - {id: subnet-1a, zone: eu-west-1a, type: private}
    - {id: subnet-1b, zone: eu-west-1b, type: private}
controlPlane: {count: 3} #! warning invalid-zone: control plane nodes share a zone
---
kops: {dns: {zone: internal, private: true}} #! error conflicting-fields: is not in `internal`
---
network: {podCidr: 172.20.0.0/20} #! warning invalid-range: the pods of 16 nodes, and there may be 17
pools: {workers: {size: {min: 2, max: 16}}}
---
network: {podCidr: 172.20.0.0/20}
pools: {workers: {size: {min: 2, max: 15}}}
---
firewall: [{description: A, from: nodes, to: 10.9.0.0/16, ports: [1]}] #! error invalid-value: not limited on kops
