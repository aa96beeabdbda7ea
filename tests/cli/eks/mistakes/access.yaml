access:
  - {principal: "arn:aws:iam::123456789012:role/admin", role: admin}
  - principal: arn:aws:iam::123456789012:role/admin #! error duplicate: listed twice
    role: admin
    namespaces: [shop]
  - principal: arn:aws:iam::123456789012:role/teams/admin #! error duplicate: another path
    role: view
  - principal: arn:aws:iam::123456789012:role/Admin #! error duplicate: change either
    role: view
  - {principal: "arn:aws:iam::999999999999:role/admin", role: view}
  - {principal: "arn:aws:iam::123456789012:user/admin", role: view}
  - {principal: {terraform: local.role}, role: view}
  - {principal: {terraform: local.role}, role: edit, username: first}
  - {principal: {terraform: local.role}, role: admin, username: second} #! error duplicate: another `username`
  - {principal: {terraform: local.role}, nodes: true} #! error duplicate: only one entry
---
access:
  - role: admin
    principal: arn:aws:sts::123456789012:assumed-role/ops/zoe@example.com #! error invalid-principal: `arn:aws:iam::123456789012:role/ops`
  - role: admin
    principal: arn:aws:sts::123456789012:assumed-role/AWSReservedSSO_A_01/zoe #! error invalid-principal: role/aws-reserved/sso.amazonaws.com/
  - role: admin
    principal: arn:aws:iam::123456789012:role/AWSReservedSSO_A_01 #! error invalid-principal: needs the SSO role's path
  - role: admin
    principal: arn:aws:iam::123456789012:instance-profile/ci #! error invalid-principal: `arn:aws:iam::123456789012:role/ci`
  - role: admin
    principal: arn:aws:iam::123456789012:group/ops #! error invalid-principal: `arn:aws:iam::123456789012:user/NAME`
  - role: admin
    principal: arn:aws:iam::123456789012:policy/ops #! error invalid-principal: only an IAM role or user
  - role: admin
    principal: arn:aws:iam::123456789012:root #! error invalid-principal: not the ARN of an IAM role or user
  - role: admin
    principal: arn:aws:iam::123456789012:role/aws-service-role/a.amazonaws.com/A #! error invalid-principal: service-linked
  - role: admin
    principal: arn:aws-us-gov:iam::123456789012:role/ops #! error invalid-principal: start it with `arn:aws:`
---
access:
  - {principal: "*", role: view} #! error anonymous-access: anyone
  - {principal: "system:anonymous", role: view} #! error anonymous-access: anyone
  - {principal: "arn:aws:iam::123456789012:role/a", username: "system:anonymous"} #! error anonymous-access: anyone
  - {principal: "arn:aws:iam::123456789012:role/b", groups: ["system:unauthenticated"]} #! error anonymous-access: anyone
---
eks: {creatorAdmin: true}
access:
  - {role: view} #! error missing-field: `principal`
  - {principal: "arn:aws:iam::123456789012:role/a"} #! error missing-field: `role`
  - principal: arn:aws:iam::123456789012:role/b
    groups:
      - system:masters #! error invalid-value: use `role: admin`
      - "" #! error invalid-value: one line of text
      - ops
      - ops #! error duplicate: listed twice
    username: eks:b #! error invalid-value: starts with `eks:`
    namespaces: [shop] #! error ineffective-field: without `role`
  - principal: arn:aws:iam::123456789012:role/c
    role: edit
    username: "c-{{SessionName}}" #! error invalid-value: needs a colon
    namespaces: [] #! error invalid-value: every namespace
  - principal: arn:aws:iam::123456789012:role/d
    role: edit
    namespaces: [Shop] #! error invalid-value: lower-case
---
# aws-auth takes what access entries do not.
eks: {authentication: configMap}
access:
  - {principal: "arn:aws:iam::123456789012:role/AWSReservedSSO_A_01", groups: ["system:masters"]}
---
pools: {web: {role: "arn:aws:iam::123456789012:role/nodes"}}
eks: {creatorAdmin: true}
access:
  - {principal: "arn:aws:iam::123456789012:role/nodes", role: view} #! error duplicate: role of pool `web`
---
pools: {web: {role: "arn:aws:iam::123456789012:role/teams/nodes"}}
eks: {creatorAdmin: true}
access:
  - {principal: "arn:aws:iam::123456789012:role/nodes", role: view} #! error duplicate: role of pool `web`
---
access: [] #! warning creator-is-admin: eks.creatorAdmin: true
---
access: #! warning creator-is-admin: no admin is named
  - {principal: "arn:aws:iam::123456789012:role/a", role: admin, namespaces: [shop]}
---
eks: {creatorAdmin: false} #! error no-admin: role: admin
access:
  - {principal: "arn:aws:iam::123456789012:role/a", role: edit}
---
eks: {authentication: configMap, creatorAdmin: false} #! error conflicting-fields: always makes the creator
---
pools: {a: {managed: false, role: "arn:aws:iam::123456789012:role/nodes"}}
eks:
  autoMode: {role: "arn:aws:iam::123456789012:role/auto"}
  hybridNodes:
    nodeRanges: [10.80.0.0/16]
    role: arn:aws:iam::123456789012:role/nodes #! error duplicate: the role of pool `a`
access:
  - {principal: "arn:aws:iam::123456789012:role/admin", role: admin}
  - {principal: "arn:aws:iam::123456789012:role/auto", role: view} #! error duplicate: Auto Mode's nodes
