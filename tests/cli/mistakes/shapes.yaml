netwrok: {} #! error unknown-field: did you mean `network`?
Tags: {} #! error unknown-field: did you mean `tags`?
colour: red #! error unknown-field: the fields here are
pools:
  web:
    machine_types: [m5.large] #! error unknown-field: did you mean `machineTypes`?
    taints:
      - {key: a, effect: NoSchedule, efect: b} #! error unknown-field: did you mean `effect`?
---
apiVersion: terrakeel/v2 #! error invalid-value: terrakeel/v1
---
platform: EKS #! error invalid-value: did you mean `eks`?
---
platform: mainframe #! error invalid-value: write one of
---
name: [a] #! error invalid-value: expected text, found a list
tags: [a] #! error invalid-value: expected a map, found a list
network: none #! error invalid-value: expected a map, found `none`
pools:
  web:
    machineTypes: m5.large #! error invalid-value: expected a list
    spot: yes #! error invalid-value: `true` or `false`
    size: -1 #! error invalid-value: whole number
    disk: {size: 50Gi} #! error invalid-value: no sign or unit
  big: {size: 4294967296} #! error invalid-value: whole number
  unset: #! error invalid-value: `{}` for the defaults
---
# A list whose items were commented out would otherwise mean everyone, everywhere.
api:
  allow: #! error invalid-value: has no value
access:
  - principal: arn:aws:iam::123456789012:role/admin
    role: admin
  - principal: arn:aws:iam::123456789012:role/developers
    role: edit
    namespaces: #! error invalid-value: has no value
---
name: #! error invalid-value: has no value
aws:
  account: #! error invalid-value: has no value
---
# A section with nothing in it, and an outright null, say nothing.
addons:
network:
tags:
api: {allow: null}
---
aws:
  permissionsBoundary: {} #! error missing-field: `terraform` is missing
pools:
  web:
    policies:
      - {terraform: "local."} #! error invalid-value: one expression on one line
      - {terraform: "local.a\nlocal.b"} #! error invalid-value: one expression on one line
      - {terraform: "local.a # why"} #! error invalid-value: one expression on one line
      - {terraform: "local.a } resource"} #! error invalid-value: one expression on one line
      - {terraform: ""} #! error invalid-value: one expression on one line
      - {terraform: 'data.terraform_remote_state.iam.outputs.arns["web"]'}
---
pools:
  web:
    instanceType: m5.large #! error unknown-field: belongs in `machineTypes`
    disk: 50 #! error invalid-value: the fields here are size, type
---
pools:
  - name: web #! error invalid-value: with no `-`
