name: My_Cluster #! error invalid-value: lower-case
kubernetes: "1.35" #! error invalid-value: `1.35.8`
---
kubernetes: v1.36.2 #! error invalid-value: `1.36.2`
---
kubernetes: 1.30.9 #! error version-unsupported: 1.31 or later
---
kubernetes: 1.34.3 #! warning version-aged: no longer gets fixes
---
kubernetes: 1.40.0 #! warning not-in-catalog: newer than #! warning version-unsupported: Calico
---
region: eu-west-1 #! error ineffective-field: it is for eks, kops and gce
state: {bucket: a} #! error ineffective-field: no effect on hosts
helm: {repository: "https://charts.example.com"} #! error ineffective-field: without releases
pools:
  web:
    hosts: {w1: 192.0.2.21}
    size: 3 #! error ineffective-field: no effect on hosts
    labels: {terrakeel/pool: a} #! error reserved-label: pool's name
  control-plane: {hosts: {}} #! error invalid-value: `controlPlane`
  Big: {hosts: {}} #! error invalid-value: lower-case
---
kubeadm:
  apiServer:
    --v: 2 #! error invalid-value: no `--`
    service-cluster-ip-range: 10.0.0.0/16 #! error conflicting-fields: network.serviceCidr
    anonymous-auth: false #! error conflicting-fields: health checks are anonymous
    secure-port: 443 #! error conflicting-fields: port 6443
  containerd: {a: {b: null}} #! error invalid-value: lacks a value
  kubelet: {maxPod: 3} #! warning not-in-catalog: `maxPods`
mirrors:
  packages: mirror.example.com #! error invalid-value: `https://`
  calico: https://me:secret@mirror.example.com #! error invalid-value: credentials
  registries:
    https://docker.io: https://cache.example.com #! error invalid-value: no scheme
    quay.io: "https://a.example.com/\" b" #! error invalid-value: not a mirror's URL
---
helm:
  releases:
    Argo: {version: 1.0.0, repository: "https://a.example.com"} #! error invalid-value: release's name
    a: {repository: "https://a.example.com"} #! error missing-field: `version`
    b: {version: 1.0.0} #! error missing-field: `repository`
    c: {version: ^1.0, repository: "https://a.example.com"} #! error invalid-value: exact version
    d: {version: 1.0.0, repository: "https://a.example.com", chart: argo/argo-cd} #! error invalid-value: only the chart's name
    e: {version: 1.0.0, repository: "https://a.example.com", namespace: A} #! error invalid-value: not a namespace
