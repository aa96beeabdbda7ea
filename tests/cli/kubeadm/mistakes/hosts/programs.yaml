kubeadm:
  apiServer:
    insecure-port: "0" #! error version-unsupported: has no flag
    cloud-provider: external #! error version-unsupported: remove it
    event-tll: 2h #! warning not-in-catalog: `event-ttl`
    request-timeout: 60 #! error invalid-value: a duration
    feature-gates: Swap #! error invalid-value: `First=true
    authorization-mode: Node,rbac #! error invalid-value: RBAC
    enable-admission-plugins: NodeRestriction,PodSecurityPolicy #! error version-unsupported: `PodSecurityPolicy`
    disable-admission-plugins: NodeRestriction #! error conflicting-fields: both enabled and disabled
    audit-policy-file: /etc/kubernetes/audit.yaml #! error invalid-value: does not see
    oidc-ca-file: /etc/ssl/certs/ca.pem
    tracing-config-file: /srv/tracing/config.yaml
    runtime-config: api/all=true
  scheduler:
    config: /srv/tracing/scheduler.yaml #! error invalid-value: `kubeadm.volumes`
    kubeconfig: /etc/kubernetes/scheduler.conf
  volumes: {/srv/tracing: {components: [apiServer]}}
---
kubernetes: 1.32.9 #! warning version-aged: no longer
kubeadm:
  apiServer:
    cloud-provider: external
    event-tll: 2h #! error invalid-value: `event-ttl`
    enable-admission-plugins: PodTopologyLabels #! error version-unsupported: after an upgrade
---
kubeadm:
  kubelet:
    maxPods: "60" #! error invalid-value: no quotes
    cpuManagerPolicy: Static #! error invalid-value: `static`
    syncFrequency: 1d #! error invalid-value: a duration
    containerLogMaxFiles: 1 #! error invalid-value: 2 or more
    reservedSystemCPUs: 0
---
kubeadm:
  kubelet:
    imageGCHighThresholdPercent: 70 #! error invalid-value: down to 80%
    cpuManagerPolicy: static #! error invalid-value: reserved CPU
    evictionSoft:
      memory.available: 1Gi #! error invalid-value: no grace period
---
kubeadm:
  kubelet:
    kubeReserved:
      memory: 1GB #! error invalid-value: `500Mi`
    evictionHard:
      nodefs.avaliable: 10% #! error invalid-value: `nodefs.available`
---
# A pool's settings are merged over the cluster's.
kubeadm: {kubelet: {imageGCLowThresholdPercent: 50, serializeImagePulls: false}}
pools:
  a: {hosts: {a1: 192.0.2.21}, kubelet: {imageGCHighThresholdPercent: 70, maxParallelImagePulls: 5}}
  b: {hosts: {b1: 192.0.2.22}, kubelet: {imageGCHighThresholdPercent: 40}} #! error invalid-value: down to 50%
