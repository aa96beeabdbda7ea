apiVersion: terrakeel/v1
name: full
platform: hosts
kubernetes: 1.35.8
kubeadm:
  containerd: {max_concurrent_downloads: 6}
  kubelet: {maxPods: 60, kubeReserved: {cpu: 1}}
  kubeProxy: {mode: nftables}
  apiServer: {audit-log-maxage: 30}
  controllerManager: {bind-address: 0.0.0.0}
  scheduler: {config: /etc/kubernetes/files/scheduler.yaml}
  etcd: {quota-backend-bytes: 4294967296}
  files: {scheduler.yaml: "kind: KubeSchedulerConfiguration"}
  volumes: {/run/kms: {components: [apiServer], writable: true}}
  oidc:
    issuer: https://id.example.com
    clientId: kubernetes
    usernameClaim: email
    groupsClaim: groups
    prefix: "staff:"
    requiredClaims: {hd: example.com}
  trustedCertificates: |
    -----BEGIN CERTIFICATE-----
    MIIBDjCBtKADAgECAgIIDTAKBggqhkjOPQQDAjAPMQ0wCwYDVQQDDAR0ZXN0MCAX
    DTIxMDEwMTAwMDAwMFoYDzIwNjEwMjAzMDQwNTA2WjAPMQ0wCwYDVQQDDAR0ZXN0
    MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEM298fWyX/LO5PpkK+pJ5RkvTfc3U
    lRxondQcq+Vk3PpP+J64xGrYqHIBdgqLmr6qiMs2LQWpykH1NCiFHUQ/wzAKBggq
    hkjOPQQDAgNJADBGAiEA3y/mTZSK2B2cs21WzBU9DYcGj1uwRyD6CuLyHVunXFMC
    IQCMeQ3fnMvGsptgbmXex7GeZGDEJM1+Qh9pMRmKIL5Ufg==
    -----END CERTIFICATE-----
  registryCredentials: {docker.io: {username: puller, passwordEnv: HUB_TOKEN}}
proxy: {https: "http://proxy.example.com:3128", http: "http://proxy.example.com:8080", noProxy: [.example.com]}
backups:
  schedule: hourly
  keep: 48
  recipients: [age15gyz7agk6rptlcvgtqxsuyf6szx3cy2yuknn2g7dyzwda0mdmcnsrypygr]
  copyCommand: scp "$1" backup@nas.example.com:backups
access:
  - {user: "staff:jo@example.com", role: admin}
  - {group: shop, role: edit, namespaces: [shop]}
addons:
  local-storage: {}
  metrics-server: {version: 3.13.0, repository: "https://charts.example.com", values: {replicas: 2}}
  metallb: {addresses: [192.0.2.200-192.0.2.220, 198.51.100.64/28]}
mirrors:
  containerd: https://mirror.example.com/docker
  packages: https://mirror.example.com/kubernetes
  registries: {docker.io: "https://cache.example.com", "*": "http://cache.example.com:5000"}
  calico: https://mirror.example.com/calico
helm:
  repository: https://charts.example.com
  releases:
    argocd: {chart: argo-cd, version: 10.11.0, namespace: gitops, values: {server: {replicas: 2}}}
    own: {repository: "oci://registry.example.com/charts", version: v1.2.3, timeoutSeconds: 900}
    shop:
      version: 1.0.0
      values: {workspace: {terraform: terraform.workspace}}
      secretValues:
        auth.password: {env: SHOP_PASSWORD, key: password}
ssh: {user: ops, port: 2200, key: ~/.ssh/lab, jumpHost: "door@gate.example.com:22", hostKeys: strict}
network:
  podCidr: 100.64.0.0/16
  serviceCidr: 100.65.0.0/20
  cni: calico
  calico: {encapsulation: ipip, mtu: 1400}
api: {virtualIP: 192.0.2.10, names: [api.example.com, 198.51.100.7]}
controlPlane:
  hosts:
    cp1: 192.0.2.11
    cp2: cp2.example.com
    cp3: {address: 198.51.100.13, nodeAddress: 192.0.2.13, user: admin, port: 22}
  labels: {rack: a}
  taints: [{key: dedicated, value: control, effect: PreferNoSchedule}]
pools:
  storage:
    hosts:
      nas: {address: 198.51.100.21, nodeAddress: 192.0.2.21, user: admin, port: 22}
    labels: {node-role.kubernetes.io/storage: ""}
    taints: [{key: dedicated, value: storage, effect: NoSchedule}]
    kubelet: {maxPods: 20}
