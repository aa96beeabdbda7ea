network: {cidr: 10.0.0.1/16} #! error invalid-range: write `10.0.0.0/16`
api:
  allow: [203.0.113.7/24] #! error invalid-range: `203.0.113.7/32`
firewall:
  - {description: Office, from: 10.1.2.3/8, to: nodes, ports: [80]} #! error invalid-range: host bits
---
network: {serviceCidr: 172.20.0.1/16} #! error invalid-range: host bits
---
network: {cidr: 10.0.0.0/8} #! error invalid-range: /16 to /24
---
network: {cidr: 10.0.0.0/25} #! error invalid-range: /16 to /24
---
network: {cidr: "fd00::/56"} #! error invalid-range: not an IPv4 CIDR
---
network: {serviceCidr: 172.20.0.0/25} #! error invalid-range: /12 to /24
---
network: {serviceCidr: 100.64.0.0/16} #! error invalid-range: only a private CIDR
---
network: {serviceCidr: 10.0.5.0/24} #! error overlapping-ranges: 10.0.0.0/16
---
network: {cidr: 10.1.0.0/16, serviceCidr: 10.0.0.0/12} #! error overlapping-ranges: 10.1.0.0/16
---
network: {cidr: 10.1.0.0/16, serviceCidr: 10.1.0.0/16} #! error overlapping-ranges: outside the VPC
---
network: {cidr: 10.1.0.0/16, serviceCidr: 10.2.0.0/16}
---
network: {zones: [eu-west-1a, us-east-1b]} #! error invalid-zone: `us-east-1b` is not a zone of eu-west-1
---
network: {zones: [euw1-az1, euw2-az1]} #! error invalid-zone: `euw2-az1` is not a zone of eu-west-1
---
network: {zones: [eu-west-1a]} #! error invalid-zone: at least two
---
network: {zones: [eu-west-1a, euw1-az2]} #! error invalid-zone: only names, or only ids
---
network: {zones: [eu-west-1a, eu-west-1b, eu-west-1a]} #! error duplicate: listed twice
---
network:
  zones: #! error invalid-value: at most 8
    [euw1-az1, euw1-az2, euw1-az3, euw1-az4, euw1-az5, euw1-az6, euw1-az7, euw1-az8, euw1-az9]
---
region: us-east-1
network: {zones: [use1-az1, use1-az3]} #! error invalid-zone: EKS cannot use
---
region: us-west-1
network: {zones: [usw1-az1, usw1-az2]} #! error invalid-zone: EKS cannot use
---
region: ca-central-1
network:
  vpc: vpc-01
  subnets:
    - {id: subnet-01, zone: cac1-az1, type: private}
    - {id: subnet-02, zone: cac1-az3, type: private} #! error invalid-zone: EKS cannot use
---
network:
  vpc: vpc-01
  subnets: [{id: subnet-01, zone: eu-west-1a, type: public}, {id: subnet-02, zone: eu-west-1b, type: public}]
  cidr: 10.0.0.0/16 #! error ineffective-field: existing VPC
  zones: [eu-west-1a] #! error ineffective-field: existing VPC
  nat: single #! error ineffective-field: existing VPC
---
network: {vpc: vpc-01} #! error missing-field: `subnets` is missing
---
network:
  subnets: #! error invalid-zone: at least two
    - {id: subnet-01, zone: eu-west-1a, type: public}
    - {id: subnet-01, zone: eu-west-1a, type: private} #! error duplicate: listed twice
---
network:
  vpc: main #! error invalid-value: starts with `vpc-`
  subnets:
    - {id: sg-01, zone: eu-west-1a, type: public} #! error invalid-value: starts with `subnet-`
    - {id: subnet-02, zone: us-east-1a, type: public} #! error invalid-zone: not a zone of eu-west-1
    - {zone: eu-west-1b, type: public} #! error missing-field: `id`
    - {id: subnet-04, type: public}
    - {id: subnet-05, zone: eu-west-1b} #! error missing-field: `type`
---
network: {nat: none}
pools:
  web: {subnets: private} #! error no-way-out: network.nat: single
---
network:
  vpc: vpc-01
  subnets: [{id: subnet-01, zone: eu-west-1a, type: public}, {id: subnet-02, zone: eu-west-1b, type: public}]
pools:
  web: {subnets: private} #! error conflicting-fields: no private subnets
  jobs: {zones: [eu-west-1c]} #! error invalid-zone: choose from eu-west-1a, eu-west-1b
  none: {zones: []} #! error invalid-value: is empty
---
api: {private: false, tunnel: true} #! error conflicting-fields: leads to the private endpoint
---
network: {subnets: [{id: subnet-01, type: public}, {id: subnet-02, type: public}]}
api: {tunnel: true} #! error no-way-out: needs a private subnet
