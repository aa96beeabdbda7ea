name: 1st #! error invalid-value: start it with a letter
region: eu-west-1 #! error invalid-value: not a Google Cloud region
gce: {project: "123456789012"} #! error invalid-value: not its name or number
---
region: europe-wset4 #! warning not-in-catalog: `europe-west4`
gce: {ssh: direct} #! error missing-field: `project`
---
network:
  zones: [europe-west4-a, us-east1-b] #! error invalid-zone: not a zone of europe-west4
  cidr: 10.244.0.0/20 #! error overlapping-ranges: network.podCidr
  nat: none #! error ineffective-field: it is for eks
---
tags:
  Team: a #! error invalid-value: label's key
  team: A.b #! error invalid-value: label's value
  terrakeel-cluster: a #! error invalid-value: reserved
state:
  bucket: gs://state #! error invalid-value: no `gs://`
  region: us-east1 #! error ineffective-field: bucket that exists
  lockTable: locks #! error ineffective-field: it is for eks
---
ssh: {} #! error missing-field: never open by default
---
ssh: {allow: [0.0.0.0/0]} #! warning open-to-world: every address
---
gce: {project: my-project, ssh: iap}
ssh: {allow: [203.0.113.0/24]} #! error ineffective-field: IAM decides
api: {allow: []} #! error invalid-value: is empty
firewall:
  - {description: A, from: sg-01, to: nodes, ports: [80]} #! error invalid-value: not a source
---
ssh: {allow: [192.168.1.5/32]} #! warning invalid-range: public address
network:
  calico: {mtu: 1411} #! error invalid-value: to 1410
  cidr: 10.240.0.0/24 #! error invalid-range: room for 123 machines
pools: {a: {size: 123}}
---
network: {calico: {encapsulation: ipip, mtu: 1440}}
---
region: us-east1
network: {zones: [us-east1-a, us-east1-b]} #! warning invalid-zone: closed `us-east1-a`
---
addons:
  metallb: {} #! error invalid-value: no ARP
