kubeadm:
  controllerManager:
    cluster-cidr: 10.0.0.0/16 #! error conflicting-fields: network.podCidr
    bind-address: 192.0.2.11 #! error conflicting-fields: 127.0.0.1
  scheduler:
    config: /etc/kubernetes/files/schedular.yaml #! error invalid-value: `scheduler.yaml`
  etcd:
    data-dir: /srv/etcd #! error conflicting-fields: backups and joins
    force-new-cluster: true #! error conflicting-fields: restore
  files:
    scheduler.yaml: a
    ../pki/ca.key: a #! error invalid-value: no directory
  volumes:
    logs: {components: [etcd]} #! error invalid-value: absolute path
    /var/../etc: {components: [etcd]} #! error invalid-value: absolute path
    /etc/kubernetes/pki: {components: [apiServer]} #! error invalid-value: would hide
    /srv: {writable: true} #! error missing-field: `components`
---
kubeadm:
  apiServer:
    audit-log-path: /audit.log #! error conflicting-fields: /var/log
    encryption-provider-config: /etc/kubernetes/files/keys.yaml #! error conflicting-fields: in no backup
    oidc-issuer-url: https://id.example.com #! error conflicting-fields: `kubeadm.oidc`
  oidc:
    issuer: http://id.example.com #! error invalid-value: `https://`
    clientId: kubernetes
    prefix: sys #! error invalid-value: built-in admin group
---
kubeadm:
  trustedCertificates: ca.crt #! error invalid-value: as PEM
  registryCredentials:
    https://ghcr.io: {username: a, passwordEnv: A} #! error invalid-value: no scheme
    quay.io: {username: a, passwordEnv: $A} #! error invalid-value: with no `$`
---
kubeadm:
  trustedCertificates: "-----BEGIN CERTIFICATE-----\nMIIBAAAA\n-----END CERTIFICATE-----" #! error invalid-value: whole certificate
---
kubeadm:
  trustedCertificates: "-----BEGIN PRIVATE KEY-----" #! error invalid-value: private key
---
proxy:
  https: proxy.example.com:3128 #! error invalid-value: `http://`
  http: http://jo:word@proxy.example.com #! error invalid-value: credentials
  noProxy: ["a.example.com,b.example.com"] #! error invalid-value: one for each entry
---
proxy: {noProxy: [.example.com]} #! error missing-field: `https`
---
backups: {schedule: daily} #! error missing-field: `recipients`
---
backups:
  keep: 0 #! error invalid-value: from 1
  recipients: [AGE-SECRET-KEY-1] #! error invalid-value: public key
  copyCommand: rsync backups nas.example.com:backups #! error invalid-value: `$1`
---
access:
  - {role: view} #! error missing-field: `group`
  - {user: jo} #! error missing-field: `role`
  - {user: jo, group: shop, role: edit} #! error ineffective-field: an entry of its own
  - {group: "system:authenticated", role: admin} #! error invalid-value: built into Kubernetes
  - {group: shop, role: view}
  - {group: shop, role: view} #! error duplicate: twice
  - {group: shop, role: edit, namespaces: [shop-*]} #! error invalid-value: not a namespace
---
addons:
  metric-server: {} #! error invalid-value: `metrics-server`
  cilium: {} #! error conflicting-fields: `network.cni`
  local-storage: {addresses: [192.0.2.64/28]} #! error ineffective-field: `metallb`
  metallb: {} #! error missing-field: `addresses`
helm:
  releases:
    metallb: {repository: "https://charts.example.com", version: 1.0.0} #! error duplicate: the add-on
---
addons:
  metallb:
    addresses:
      - 192.0.2.200 #! error invalid-value: /32
      - 192.0.2.220-192.0.2.210 #! error invalid-value: range
      - 192.0.2.0/28 #! error overlapping-ranges: the address of cp1
      - 10.244.0.0/28 #! error overlapping-ranges: pods
---
kubeadm: {kubeProxy: {mode: ipvs}}
addons:
  metallb: {addresses: [192.0.2.64/28]} #! error conflicting-fields: strictARP
