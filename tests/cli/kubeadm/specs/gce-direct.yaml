apiVersion: terrakeel/v1
name: full
platform: gce
region: us-east1
tags: {team: shop}
gce: {project: my-project, ssh: direct}
state: {bucket: full_state, region: us-east4, create: true, prefix: prod, kmsKey: projects/keys/locations/us-east4/keyRings/state/cryptoKeys/state}
kubernetes: 1.35.8
kubeadm:
  containerd: {max_concurrent_downloads: 6}
  kubelet: {maxPods: 60, kubeReserved: {cpu: 1}}
  kubeProxy: {mode: nftables}
  apiServer: {audit-log-maxage: 30}
mirrors:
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
      values: {network: {terraform: google_compute_network.main.name}}
      secretValues:
        auth.password: {env: SHOP_PASSWORD}
        database.password: {googleSecret: database, key: password}
ssh: {allow: [203.0.113.0/24, 198.51.100.7/32]}
network:
  cidr: 172.16.0.0/20
  zones: [us-east1-b, us-east1-c]
  podCidr: 100.64.0.0/16
  serviceCidr: 100.65.0.0/20
  cni: calico
  calico: {encapsulation: ipip, mtu: 1400}
api: {allow: [203.0.113.0/24], names: [api.example.com]}
firewall:
  - {description: Node ports, from: 0.0.0.0/0, to: nodes, protocol: tcp, ports: [30000-32767]}
  - {description: Pings, from: vpc, to: controlPlane, protocol: icmp}
controlPlane:
  count: 3
  machineTypes: [n4-standard-4]
  image: projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64
  disk: {size: 100}
  cloudInit: "#cloud-config\ntimezone: UTC\n"
  labels: {rack: a}
  taints: [{key: dedicated, value: control, effect: PreferNoSchedule}]
pools:
  batch:
    machineTypes: [g2-standard-4]
    size: 3
    spot: true
    zones: [us-east1-c, us-east1-d]
    image: projects/my-project/global/images/gpu-1
    disk: {size: 200}
    cloudInit: "#!/bin/sh\nnvidia-smi\n"
    labels: {workload: batch}
    taints: [{key: workload, value: batch, effect: NoSchedule}]
    kubelet: {maxPods: 20}
  idle: {size: 0}
audit:
  waive: [{code: open-to-world, address: module.legacy, reason: It is being retired}]
