api: {public: false, private: false} #! error conflicting-fields: no endpoint
---
api: {allow: []} #! error invalid-value: `public: false`
---
api: {allow: [203.0.113.7]} #! error invalid-range: write `203.0.113.7/32`
---
api: {allow: [203.0.113.0/24, 203.0.113.0/24]} #! error duplicate: listed twice
---
api: {allow: [10.0.0.0/8]} #! error conflicting-fields: only private CIDRs
---
api:
  private: false
  allow: [203.0.113.0/24, 10.0.0.0/8] #! error ineffective-field: only the private endpoint
---
# Nodes cannot be put on the allow-list unless they leave through terrakeel's own NAT.
network: {nat: none}
api: {private: false, allow: [203.0.113.0/24]} #! error no-way-out: set `private: true`
---
pools: {web: {}, edge: {subnets: public}}
api: {private: false, allow: [203.0.113.0/24]} #! error no-way-out: set `private: true`
---
network:
  vpc: vpc-01
  subnets: [{id: subnet-01, zone: eu-west-1a, type: public}, {id: subnet-02, zone: eu-west-1b, type: public}]
api: {private: false, allow: [203.0.113.0/24]} #! error no-way-out: set `private: true`
---
firewall:
  - {from: vpc, to: nodes, ports: [1]} #! error missing-field: `description`
  - {description: A, to: nodes, ports: [2]} #! error missing-field: `from`
  - {description: A, from: vpc, ports: [3]} #! error missing-field: `to`
  - {description: A, from: vpc, to: nodes} #! error missing-field: `ports`
  - {description: A, from: vpc, to: nodes, ports: []} #! error invalid-value: `protocol: all`
  - {description: It's mine, from: vpc, to: nodes, ports: [4]} #! error invalid-value: ASCII letters
  - {description: " ", from: vpc, to: nodes, ports: [5]} #! error invalid-value: say why
  - {description: A, from: office, to: nodes, ports: [6]} #! error invalid-value: not a source
  - {description: A, from: pl-xyz, to: nodes, ports: [7]} #! error invalid-value: starts with `pl-`
  - {description: A, from: vpc, to: nodes, ports: [65536]} #! error invalid-value: up to 65535
  - {description: A, from: vpc, to: nodes, ports: [90-80]} #! error invalid-value: ascending range
  - {description: A, from: vpc, to: nodes, protocol: icmp, ports: [8]} #! error ineffective-field: `icmp`
  - {description: A, from: vpc, to: nodes, ports: [9]}
  - {description: B, from: vpc, to: nodes, ports: [9]} #! error duplicate: allowed twice
---
firewall:
  - {description: A, from: 0.0.0.0/0, to: nodes, ports: [22]} #! warning open-to-world: SSH
  - {description: A, from: 0.0.0.0/0, to: nodes, ports: [1-1024]} #! warning open-to-world: SSH
  - {description: A, from: 0.0.0.0/0, to: nodes, protocol: all} #! warning open-to-world: SSH
  - {description: A, from: 0.0.0.0/0, to: nodes, ports: [443]}
  - {description: A, from: 10.0.0.0/8, to: nodes, ports: [22]}
---
firewall:
  - {description: A, from: vpc, to: 10.9.0.0/16, ports: [1]} #! error invalid-value: only a rule from `nodes`
  - {description: A, from: nodes, to: api, ports: [1]} #! error invalid-value: write `controlPlane`
  - {description: A, from: nodes, to: 10.9.0.1, ports: [1]} #! error invalid-range: `10.9.0.1/32`
  - {description: A, from: nodes, to: node, ports: [1]} #! error invalid-value: `nodes`
---
api: {allow: {terraform: "a +"}} #! error invalid-value: Terraform expression
---
api: {allow: [{terraform: var.a}, {terraform: var.a}]} #! error duplicate: listed twice
