apiVersion: terrakeel/v1
name: company
platform: gce
region: europe-west1
kubernetes: 1.36.4
gce: {project: my-project, ssh: iap}
network: {cni: cilium}
mirrors: {containerd: "https://mirror.example.com/docker"}
addons:
  cilium: {version: 1.20.4, repository: "oci://quay.io/cilium/charts", values: {l7Proxy: false}}
kubeadm:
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
