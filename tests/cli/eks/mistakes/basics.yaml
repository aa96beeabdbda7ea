name: my.cluster #! error invalid-value: letters, digits, hyphens
---
name: ../up #! error invalid-value: letters, digits, hyphens
---
name: -a #! error invalid-value: starting with a letter or digit
---
name: nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn #! error invalid-value: up to 100
---
kubernetes: 1.36.2 #! error invalid-value: write `1.36`
---
kubernetes: v1.35 #! error invalid-value: write `1.35`
---
kubernetes: latest #! error invalid-value: not a minor version
---
kubernetes: 1.3 #! error version-unsupported: no longer runs Kubernetes 1.3
---
kubernetes: 1.30 #! warning version-aged: 1.30 is past the end
---
kubernetes: 1.33 #! warning version-aged: extended support
---
kubernetes: 1.40 #! warning not-in-catalog: 1.40 is newer
---
region: eu-wset-1 #! warning not-in-catalog: did you mean `eu-west-1`?
---
region: xx-polar-1 #! warning not-in-catalog: a new region works
---
region: eu-west-1a #! error invalid-value: did you mean `eu-west-1`?
---
region: Ireland #! error invalid-value: not an AWS region
---
aws: {account: 1234-5678-9012} #! error invalid-value: 12 digits
---
tags:
  kubernetes.io/cluster/demo: owned #! error invalid-value: only one may have it
  AWS:team: a #! error invalid-value: reserved
  terrakeel/cluster: a #! error invalid-value: reserved
  "": a #! error invalid-value: 1 to 128
  cost: 5$ #! warning invalid-value: refuse '$'
  Größe: ""
pools:
  web:
    tags: {kubernetes.io/cluster/other: shared} #! error invalid-value: only one may have it
---
state:
  create: true #! error ineffective-field: add `bucket`
  region: eu-west-1 #! error ineffective-field: add `bucket`
  lockTable: locks #! error ineffective-field: add `bucket`
---
state:
  bucket: s3://state #! error invalid-value: no `s3://`
  lockTable: a #! error invalid-value: 3 to 255
  region: Ohio #! error invalid-value: not an AWS region
---
state:
  bucket: demo-state
  region: cn-north-1 #! error conflicting-fields: partition
---
eks:
  logs:
    types: [api, api] #! error duplicate: listed twice
    retentionDays: 10 #! error invalid-value: 7, 14, 30
---
eks:
  logs: {types: [], retentionDays: 7} #! error ineffective-field: with no logs
---
aws: {assumeRole: terraform} #! error invalid-value: not an ARN of type role
---
aws: {account: "123456789012", assumeRole: "arn:aws:iam::210987654321:role/a"} #! error invalid-value: is in account 210987654321
---
aws: {iamPath: platform} #! error invalid-value: a slash at each end
---
aws: {iamPath: /aws-service-role/a/} #! error invalid-value: reserved
---
aws: {namePrefix: "acme/"} #! error invalid-value: cannot start a name
---
state: {prefix: prod} #! error ineffective-field: with local state
---
state: {bucket: states, prefix: /prod} #! error invalid-value: no slash in front
---
state: {bucket: states, prefix: "prod/*"} #! error invalid-value: not a prefix
---
state: {bucket: states, role: "arn:aws:iam::123456789012:user/a"} #! error invalid-value: not an ARN of type role
---
state: {bucket: states, kmsKey: alias/state} #! error invalid-value: not an ARN of type key
---
state: {bucket: states, kmsKey: "arn:aws:kms:sa-east-1:123456789012:key/1"} #! error invalid-value: the bucket is in
---
terraform: {module: true}
state: {bucket: states} #! error ineffective-field: the caller has the backend
