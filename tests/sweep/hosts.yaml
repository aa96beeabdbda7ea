# The format is described in docs/contributing/testing.md.
base:
  apiVersion: terrakeel/v1
  name: sweep
  platform: hosts
  kubernetes: 1.33.4
  ssh: {user: ops}
  network: {cni: bridge}
  controlPlane:
    hosts: {cp1: 192.168.10.11}
  pools:
    workers:
      hosts: {w1: 192.168.10.21, w2: 192.168.10.22}

cases:
  # The cluster
  - fields: [name]
    values: [{name: other}]
    impact: [refused, none]
  - fields: [platform]
    values:
      - {platform: gce, region: europe-west1, gce: {project: example-project, ssh: iap}, ssh: null, controlPlane: null, pools: null}
    impact: [refused, none]
  - fields: [kubernetes]
    values: [{kubernetes: 1.34.3}]
    impact: [restart, refused]
  - fields: ["audit.waive[].code", "audit.waive[].address", "audit.waive[].reason"]
    values:
      - {audit: {waive: [{code: open-to-world, reason: It is a lab}]}}
      - {audit: {waive: [{code: flow-blocked, address: module.old, reason: It is being retired}]}}
    impact: [none, none, none]

  # SSH
  - fields: [ssh.user]
    values: [{ssh: {user: admin}}]
    impact: [none, none]
  - fields: [ssh.port]
    values: [{ssh: {port: 22}}]
    impact: [none, none]
  - fields: [ssh.key]
    values: [{ssh: {key: ~/.ssh/id_ed25519}}]
    impact: [none, none]
  - fields: [ssh.jumpHost]
    values: [{ssh: {jumpHost: ops@192.168.10.30}}]
    impact: [none, none]
  - fields: [ssh.hostKeys]
    values: [{ssh: {hostKeys: strict}}]
    impact: [none, none]

  # Hosts
  - fields: [controlPlane.hosts.*.user, controlPlane.hosts.*.port]
    values: [{controlPlane: {hosts: {cp1: {address: 192.168.10.11, user: admin, port: 22}}}}]
    impact: [none, none]
  - fields: [controlPlane.hosts.*.nodeAddress]
    values:
      - {controlPlane: {hosts: {cp1: {address: 192.168.10.11, nodeAddress: 192.168.10.11}}}}
      - {controlPlane: {hosts: {cp1: {address: 192.168.10.11, nodeAddress: 192.168.10.99}}}}
    impact: [none, refused, none]
  # Another host under the name of a node that still runs.
  - fields: [controlPlane.hosts.*.address]
    values: [{controlPlane: {hosts: {cp1: {address: 192.168.10.12}}}}]
    impact: [refused, none]
  - fields: [pools.*.hosts.*.user, pools.*.hosts.*.port]
    values: [{pools: {workers: {hosts: {w2: {address: 192.168.10.22, user: admin, port: 22}}}}}]
    impact: [none, none]
  - fields: [pools.*.hosts.*.nodeAddress]
    values:
      - {pools: {workers: {hosts: {w2: {address: 192.168.10.22, nodeAddress: 192.168.10.22}}}}}
      - {pools: {workers: {hosts: {w2: {address: 192.168.10.22, nodeAddress: 192.168.10.99}}}}}
    impact: [none, refused, none]
  # Another host under the name of a node that still runs.
  - fields: [pools.*.hosts.*.address]
    values: [{pools: {workers: {hosts: {w2: {address: 192.168.10.12}}}}}]
    impact: [refused, none]
  - fields: [pools.*.hosts]
    values:
      - {pools: {workers: {hosts: {w3: 192.168.10.23}}}}
      - {pools: {workers: {hosts: {w2: null, w3: 192.168.10.23}}}}
    impact: [none, restart, restart]
  - fields: [pools]
    values: [{pools: {extra: {hosts: {w3: 192.168.10.23}}}}, {pools: {renamed: {hosts: {w3: 192.168.10.23}}}}]
    impact: [none, none, restart]
  - fields: [controlPlane.hosts]
    values:
      - &three
        api: {virtualIP: 192.168.10.100}
        controlPlane: {hosts: {cp2: 192.168.10.12, cp3: 192.168.10.13}}
    # The revert takes the virtual IP away.
    impact: [restart, outage]

  # The API's address. Clients that have the old one lose the API.
  - fields: [api.virtualIP]
    given: *three
    values: [{api: {virtualIP: 192.168.10.101}}]
    impact: [outage, outage]
  - fields: [api.loadBalancer]
    given: *three
    values: [{api: {virtualIP: null, loadBalancer: 192.168.10.30}}]
    impact: [outage, restart]
  - fields: [api.publicAddress]
    values: [{api: {publicAddress: 192.168.10.30}}]
    impact: [restart, restart]

  # The pod network
  - fields: [network.serviceCidr]
    values: [{network: {serviceCidr: 172.21.0.0/20}}]
    impact: [refused, none]
  - fields: [network.podCidr]
    values: [{network: {podCidr: 172.20.0.0/16}}]
    impact: [refused, none]
  - fields: [network.cni]
    values: [{network: {cni: calico}}]
    impact: [refused, none]
  - fields: [network.calico.encapsulation]
    given: &calico {network: {cni: calico}}
    values: [{network: {calico: {encapsulation: ipip}}}]
    impact: [refused, none]
  - fields: [network.calico.mtu]
    given: *calico
    values: [{network: {calico: {mtu: 1400}}}, {network: {calico: {mtu: 1300}}}]
    impact: [restart, restart, restart]

  # The components. A restart of containerd and the kubelet may restart containers too.
  - fields: [api.names]
    values: [{api: {names: [kubernetes.example.com]}}, {api: {names: [k8s.example.com]}}]
    impact: [restart, restart, restart]
  - fields: [kubeadm.apiServer]
    values: [{kubeadm: {apiServer: {event-ttl: 2h}}}, {kubeadm: {apiServer: {event-ttl: 3h}}}]
    impact: [restart, restart, restart]
  - fields: [kubeadm.kubelet]
    values: [{kubeadm: {kubelet: {maxPods: 60}}}, {kubeadm: {kubelet: {maxPods: 50}}}]
    impact: [restart, restart, restart]
  - fields: [kubeadm.containerd]
    values:
      - {kubeadm: {containerd: {max_concurrent_downloads: 6}}}
      - {kubeadm: {containerd: {max_concurrent_downloads: 5}}}
    impact: [restart, restart, restart]
  - fields: [kubeadm.kubeProxy]
    values:
      - {kubeadm: {kubeProxy: {iptables: {syncPeriod: 20s}}}}
      - {kubeadm: {kubeProxy: {iptables: {syncPeriod: 40s}}}}
    impact: [restart, restart, restart]
  - fields: [kubeadm.controllerManager, kubeadm.scheduler]
    values: [{kubeadm: {controllerManager: {terminated-pod-gc-threshold: 1000}, scheduler: {v: 1}}}]
    impact: [restart, restart]
  - fields: [kubeadm.etcd]
    values: [{kubeadm: {etcd: {quota-backend-bytes: 4294967296}}}]
    impact: [restart, restart]
  - fields: [kubeadm.files]
    values: [{kubeadm: {files: {audit-policy.yaml: "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [level: Metadata]"}}}]
    impact: [restart, restart]
  - fields: [kubeadm.volumes.*.components, kubeadm.volumes.*.writable]
    values: [{kubeadm: {volumes: {/srv/shared: {components: [apiServer, scheduler], writable: true}}}}]
    impact: [restart, restart]
  - fields:
      - kubeadm.oidc.issuer
      - kubeadm.oidc.clientId
      - kubeadm.oidc.usernameClaim
      - kubeadm.oidc.groupsClaim
      - kubeadm.oidc.prefix
      - kubeadm.oidc.requiredClaims
    values:
      - kubeadm:
          oidc:
            issuer: https://127.0.0.1:1
            clientId: kubernetes
            usernameClaim: email
            groupsClaim: groups
            prefix: "staff:"
            requiredClaims: {hd: example.com, team: shop}
    impact: [restart, restart]
  - fields: [kubeadm.trustedCertificates]
    values:
      - kubeadm:
          trustedCertificates: |
            -----BEGIN CERTIFICATE-----
            MIIBDjCBtKADAgECAgIIDTAKBggqhkjOPQQDAjAPMQ0wCwYDVQQDDAR0ZXN0MCAX
            DTIxMDEwMTAwMDAwMFoYDzIwNjEwMjAzMDQwNTA2WjAPMQ0wCwYDVQQDDAR0ZXN0
            MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEM298fWyX/LO5PpkK+pJ5RkvTfc3U
            lRxondQcq+Vk3PpP+J64xGrYqHIBdgqLmr6qiMs2LQWpykH1NCiFHUQ/wzAKBggq
            hkjOPQQDAgNJADBGAiEA3y/mTZSK2B2cs21WzBU9DYcGj1uwRyD6CuLyHVunXFMC
            IQCMeQ3fnMvGsptgbmXex7GeZGDEJM1+Qh9pMRmKIL5Ufg==
            -----END CERTIFICATE-----
    impact: [restart, restart]
  - fields: [kubeadm.registryCredentials.*.username, kubeadm.registryCredentials.*.passwordEnv]
    values: [{kubeadm: {registryCredentials: {registry.example.com: {username: puller, passwordEnv: SWEEP_TOKEN}}}}]
    impact: [restart, restart]
  - fields: [proxy.https, proxy.http, proxy.noProxy]
    values: [{proxy: {https: "http://127.0.0.1:1", http: "http://127.0.0.1:2", noProxy: [mirror.example.com]}}]
    impact: [restart, restart]
  - fields: [mirrors.containerd]
    values: [{mirrors: {containerd: "https://mirror.example.com/docker"}}]
    impact: [none, none]
  - fields: [mirrors.packages]
    values: [{mirrors: {packages: "https://mirror.example.com/kubernetes"}}]
    impact: [none, none]
  - fields: [mirrors.registries]
    values:
      - {mirrors: {registries: {quay.io: "https://cache.example.com"}}}
      - {mirrors: {registries: {ghcr.io: "https://cache.example.com"}}}
    impact: [restart, restart, restart]
  - fields: [mirrors.calico]
    given: *calico
    values: [{mirrors: {calico: "https://mirror.example.com/calico"}}]
    impact: [none, none]

  # Labels and taints
  - fields: [controlPlane.labels]
    values: [{controlPlane: {labels: {tier: front}}}, {controlPlane: {labels: {tier: back}}}]
    impact: [none, none, none]
  - fields: ["controlPlane.taints[].key", "controlPlane.taints[].value"]
    values:
      - {controlPlane: {taints: [{key: quiet, effect: PreferNoSchedule}]}}
      - {controlPlane: {taints: [{key: only, value: shop, effect: NoSchedule}]}}
    impact: [none, none, none]
  # The taint evicts the running pods, whatever the disruption budgets say.
  # The empty list keeps this case out of the workers' batch, which would leave CoreDNS no node.
  - fields: ["controlPlane.taints[].effect"]
    values: [{controlPlane: {taints: [{key: only, effect: NoExecute}]}, pools: {workers: {taints: []}}}]
    impact: [outage, none]
  - fields: [pools.*.labels]
    values: [{pools: {workers: {labels: {tier: front}}}}, {pools: {workers: {labels: {tier: back}}}}]
    impact: [none, none, none]
  - fields: ["pools.*.taints[].key", "pools.*.taints[].value"]
    values:
      - {pools: {workers: {taints: [{key: quiet, effect: PreferNoSchedule}]}}}
      - {pools: {workers: {taints: [{key: only, value: shop, effect: NoSchedule}]}}}
    impact: [none, none, none]
  - fields: ["pools.*.taints[].effect"]
    values: [{pools: {workers: {taints: [{key: only, effect: NoExecute}]}}}]
    impact: [outage, none]
  - fields: [pools.*.kubelet]
    values: [{pools: {workers: {kubelet: {maxPods: 40}}}}, {pools: {workers: {kubelet: {maxPods: 30}}}}]
    impact: [restart, restart, restart]

  # Backups, access and add-ons
  - fields: [backups.recipients, backups.schedule, backups.keep, backups.copyCommand]
    values:
      - {backups: {recipients: &recipients [age15gyz7agk6rptlcvgtqxsuyf6szx3cy2yuknn2g7dyzwda0mdmcnsrypygr]}}
      - {backups: {recipients: *recipients, schedule: weekly, keep: 3, copyCommand: cp "$1" /srv}}
    impact: [none, none, none]
  - fields: ["access[].user", "access[].group", "access[].role"]
    values: [{access: [{user: jo, role: admin}, {group: shop, role: view}]}, {access: [{group: shop, role: edit}]}]
    impact: [none, none, none]
  - fields: ["access[].namespaces"]
    values: [{access: [{group: shop, role: edit, namespaces: [team]}]}]
    impact: [none, data-loss]
  - fields: [addons.*.repository, addons.*.version, addons.*.values]
    values:
      - {addons: {metrics-server: {repository: "https://charts.example.com", version: 1.0.0}}}
      - {addons: {metrics-server: {repository: "https://charts.example.com", version: 1.1.0, values: {replicas: 2}}}}
    impact: [none, restart, data-loss]
  # A Service loses an address that leaves the pool.
  - fields: [addons.*.addresses]
    given: {addons: {metallb: {addresses: [192.168.10.200-192.168.10.210]}}}
    values: [{addons: {metallb: {addresses: [192.168.10.200-192.168.10.220]}}}]
    impact: [none, outage]

  # Helm releases
  - fields: [terraform.files]
    values: [{terraform: {files: [SWEEP_FILES/own.tf]}}]
    impact: [none, none]
  - fields: [manifests]
    values: [{manifests: [SWEEP_FILES/quota.yaml]}, {manifests: [SWEEP_FILES/claim.yaml]}]
    impact: [none, none, data-loss]
  - fields: [namespaces.*.labels]
    values: [{namespaces: {team: {labels: {tier: web}}}}, {namespaces: {team: {}}}]
    impact: [none, outage, none]
  - fields: [helm.releases]
    values: [{helm: {releases: {shop: {repository: "https://charts.example.com", version: 1.0.0}}}}]
    impact: [none, data-loss]
  - fields: [helm.repository]
    given: &release {helm: {repository: "https://charts.example.com", releases: {shop: {version: 1.0.0}}}}
    values: [{helm: {repository: "https://mirror.example.com"}}]
    impact: [none, none]
  - fields: [helm.releases.*.repository, helm.releases.*.timeoutSeconds]
    given: *release
    values: [{helm: {releases: {shop: {timeoutSeconds: 900}}}}, {helm: {releases: {shop: {repository: "https://mirror.example.com"}}}}]
    impact: [none, none, none]
  - fields: [helm.releases.*.chart]
    given: *release
    values: [{helm: {releases: {shop: {chart: store}}}}]
    impact: [data-loss, data-loss]
  - fields: [helm.releases.*.version]
    given: *release
    values: [{helm: {releases: {shop: {version: 1.1.0}}}}]
    impact: [restart, restart]
  - fields: [helm.releases.*.namespace]
    given: *release
    values: [{helm: {releases: {shop: {namespace: store}}}}]
    impact: [data-loss, data-loss]
  - fields: [helm.releases.*.dependsOn]
    given: *release
    values: [{helm: {releases: {base: {version: 1.0.0}, shop: {dependsOn: [base]}}}}]
    impact: [none, data-loss]
  - fields: [helm.releases.*.valuesFiles]
    given: *release
    values: [{helm: {releases: {shop: {valuesFiles: [SWEEP_FILES/values.yaml]}}}}]
    impact: [restart, restart]
  - fields: [helm.releases.*.values]
    given: *release
    values: [{helm: {releases: {shop: {values: {colour: red}}}}}, {helm: {releases: {shop: {values: {colour: blue}}}}}]
    impact: [restart, restart, restart]
  - fields: [helm.releases.*.secretValues.*.env, helm.releases.*.secretValues.*.key]
    given: *release
    values:
      - {helm: {releases: {shop: {secretValues: {token: {env: SWEEP_TOKEN}}}}}}
      - {helm: {releases: {shop: {secretValues: {token: {env: SWEEP_JSON, key: password}}}}}}
    impact: [restart, restart, restart]
