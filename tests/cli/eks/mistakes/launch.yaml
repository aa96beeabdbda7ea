pools: {a: {machineTypes: [p5.48xlarge], efa: true}} #! error invalid-zone: one zone
---
network: {zones: [eu-west-1a, eu-west-1b]}
pools:
  a: {zones: [eu-west-1a], efa: true} #! error conflicting-fields: `m6i.large` has no Elastic
  b: {zones: [eu-west-1a], efa: true, machineTypes: [p4d.24xlarge, p5.48xlarge]} #! error mixed-machine-types: different adapters
  c: {zones: [eu-west-1a], efa: true, machineTypes: [p5.48xlarge], subnets: public} #! error no-way-out: private subnets
  d: {placementGroup: true} #! error invalid-zone: one zone
  e: {zones: [eu-west-1a], karpenter: true, placementGroup: true} #! error conflicting-fields: existing group
  f: {placementGroup: ""} #! error invalid-value: name
---
network: {zones: [eu-west-1a, eu-west-1b]}
pools:
  a: {zones: [eu-west-1a], capacityReservation: cr-01} #! error conflicting-fields: one instance type
  b: {zones: [eu-west-1a], capacityBlock: cr-01, machineTypes: [m6i.large], spot: true} #! error conflicting-fields: Spot
  c: {zones: [eu-west-1a], capacityBlock: block, machineTypes: [m6i.large]} #! error invalid-value: `cr-`
  d: {capacityReservation: cr-01, machineTypes: [m6i.large]} #! error invalid-zone: one zone
  e:
    zones: [eu-west-1a]
    machineTypes: [m6i.large]
    capacityBlock: cr-01
    capacityReservation: cr-02 #! error ineffective-field: beside `capacityBlock`
    placementGroup: true #! error conflicting-fields: not in a new group
---
pools:
  a:
    os: bottlerocket
    volumes:
      /dev/xvdb: {size: 10} #! error invalid-value: `/dev/xvdc`
      /dev/sdf: {size: 10}
      /dev/xvdf: {size: 10} #! error duplicate: change either
      /dev/xvdg: {type: gp2} #! error missing-field: `size`
  b: {launchTemplate: {id: lt-01, version: 1}, volumes: {/dev/sdf: {size: 1}}} #! error ineffective-field: that template
