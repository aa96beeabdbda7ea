network:
  subnets:
    - {zone: eu-west-1a, type: public, cidr: 10.0.0.0/20}
    - {zone: eu-west-1b, type: private, cidr: 10.0.8.0/21} #! error overlapping-ranges: 10.0.0.0/20
    - {zone: eu-west-1c, type: private, cidr: 10.1.0.0/20} #! error invalid-range: outside the VPC
    - {zone: eu-west-1a, type: public, cidr: 10.0.32.0/20} #! error duplicate: a public subnet in eu-west-1a
---
network:
  subnets: #! error no-way-out: needs a public subnet
    - {zone: eu-west-1a, type: private, cidr: 10.0.0.0/20}
    - {zone: eu-west-1b, type: private, cidr: 10.0.16.0/20}
---
network:
  nat: none
  subnets:
    - {zone: eu-west-1a, type: public, cidr: 10.0.0.0/20}
    - {zone: eu-west-1b, type: private, cidr: 10.0.16.0/20} #! error no-way-out: nat: single
---
network:
  subnets: [{id: subnet-01, type: private}] #! error invalid-zone: two zones
---
network:
  subnets: [{id: subnet-01, type: private}, {id: subnet-02, type: public}]
  ipv6: vpc #! error ineffective-field: write `pods`
  hostnames: resource #! error ineffective-field: existing VPC
eks: {creatorAdmin: true, subnets: [subnet-01]} #! error invalid-zone: two zones
pools:
  a: {zones: [eu-west-1a]} #! error invalid-zone: its `zone`
  b: {subnets: [subnet-01, subnet-02]} #! error conflicting-fields: are mixed
  c: {subnets: [subnet-03]} #! error invalid-value: list it there too
  d: {subnets: []} #! error invalid-value: is empty
  e: {subnets: [subnet-01], zones: [eu-west-1a]} #! error ineffective-field: beside a list
---
network:
  isolated: true
  nat: single #! error ineffective-field: isolated
  endpoints: false #! error no-way-out: no endpoints of its own
api: {private: false} #! error no-way-out: only the private endpoint
pools: {a: {subnets: public}} #! error conflicting-fields: no public subnets
---
network: {isolated: true} #! warning no-way-out: images of cluster-autoscaler
addons: {cluster-autoscaler: true}
---
network: {endpoints: true} #! error ineffective-field: `isolated`
---
network: {endpoints: [com.amazonaws.eu-west-1.logs]} #! error invalid-value: short name
---
network:
  ipv6: pods
  serviceCidr: 172.21.0.0/16 #! error ineffective-field: with IPv6
api: {private: false, allow: [203.0.113.0/24]} #! error no-way-out: private: true
pools: {a: {machineTypes: [t2.large]}} #! error conflicting-fields: Nitro
---
network:
  zones: [eu-west-1a, eu-west-1-dub-1a] #! error invalid-zone: two zones
---
network:
  subnets:
    - {id: subnet-01, zone: eu-west-1a, type: private}
    - {id: subnet-02, zone: eu-west-1b, type: private}
    - {id: subnet-03, zone: eu-west-1-dub-1a, type: private}
eks: {creatorAdmin: true, subnets: [subnet-01, subnet-03]} #! error invalid-zone: the control plane cannot
fargate: {a: {selectors: [{namespace: "*"}], subnets: [subnet-03]}} #! error invalid-zone: Fargate cannot
---
network: {ipv6: pods}
eks:
  creatorAdmin: true
  hybridNodes: #! error conflicting-fields: IPv6
    nodeRanges:
      - 10.0.8.0/24 #! error overlapping-ranges: 10.0.0.0/16
      - 203.0.113.0/24 #! error invalid-range: not private
      - 100.64.0.0/16 #! error invalid-range: not private
      - 10.80.0.0/16
    podRanges: [10.80.1.0/24] #! error overlapping-ranges: 10.80.0.0/16
---
network:
  subnets:
    - {id: subnet-0a, cidr: 10.0.0.0/20, zone: eu-west-1a, type: public} #! warning ineffective-field: a new VPC is created
    - {cidr: 10.0.16.0/20, zone: eu-west-1b, type: public}
---
region: us-west-2
network:
  subnets:
    - {cidr: 10.0.0.0/20, zone: us-west-2a, type: public}
    - {cidr: 10.0.16.0/20, zone: us-west-2b, type: public}
    - {cidr: 10.0.32.0/20, zone: us-west-2-lax-1a, type: private}
pools:
  near: {managed: false, zones: [us-west-2-lax-1a]}
  nowhere: {subnets: private} #! error invalid-zone: Local Zone
---
network: {privateSubnets: [subnet-01]} #! error invalid-zone: two zones
---
network: {privateSubnets: []} #! error invalid-value: 0 entries
---
network: {privateSubnets: [subnet-01, sg-02]} #! error invalid-value: `subnet-`
---
network: {privateSubnets: [subnet-01, subnet-02], publicSubnets: [subnet-01]} #! error duplicate: listed twice
---
network:
  privateSubnets: {terraform: var.ids}
  subnets: [{id: subnet-01, type: public}] #! error ineffective-field: beside `privateSubnets`
---
network: {privateSubnets: {terraform: var.ids}}
pools: {a: {subnets: [subnet-01]}} #! error invalid-value: one by one
