# The format is described in docs/contributing/testing.md.
base:
  apiVersion: terrakeel/v1
  name: sweep
  platform: gce
  region: europe-west1
  kubernetes: 1.33.4
  gce: {project: example-project}
  ssh: {allow: [203.0.113.0/24]}
  network: {cni: bridge, zones: [europe-west1-b, europe-west1-c]}
  pools:
    workers: {size: 2}

cases:
  # The cluster
  - fields: [name]
    values: [{name: other}]
    impact: [refused, none]
  - fields: [platform]
    values:
      - {platform: hosts, region: null, gce: null, ssh: null, network: null, pools: null, controlPlane: {hosts: {cp1: 192.168.10.11}}}
    impact: [refused, none]
  - fields: [region]
    values: [{region: us-east1, network: {zones: [us-east1-b, us-east1-c]}}]
    impact: [refused, none]
  - fields: [gce.project]
    values: [{gce: {project: other-project}}]
    impact: [refused, none]
  - fields: [kubernetes]
    values: [{kubernetes: 1.34.3}]
    impact: [restart, refused]
  - fields: [tags]
    values: [{tags: {team: shop}}, {tags: {team: data}}]
    impact: [none, none, none]
  - fields: [state.bucket]
    values: [{state: {bucket: sweep-state}}]
    impact: [none, none]
  - fields: [state.prefix, state.kmsKey]
    given: {state: {bucket: sweep-state}}
    values:
      - {state: {prefix: prod}}
      - {state: {prefix: prod, kmsKey: projects/keys/locations/europe-west4/keyRings/state/cryptoKeys/state}}
    impact: [none, none, none]
  - fields: [state.create, state.region]
    values: [{state: {bucket: sweep-new-state, create: true, region: europe-west4}}]
    impact: [none, none]
  - fields: ["audit.waive[].code", "audit.waive[].address", "audit.waive[].reason"]
    values:
      - {audit: {waive: [{code: open-to-world, reason: It is a lab}]}}
      - {audit: {waive: [{code: flow-blocked, address: module.old, reason: It is being retired}]}}
    impact: [none, none, none]

  # The network
  - fields: [network.cidr]
    values: [{network: {cidr: 10.20.0.0/16}}]
    impact: [refused, none]
  # A pool cannot leave a zone and get new machines at once. The nulls keep such cases out of this batch.
  - fields: [network.zones]
    values: [{network: {zones: [europe-west1-b, europe-west1-d]}, pools: {workers: {machineTypes: null, spot: null, disk: null}}}]
    impact: [restart, restart]
  # The only control plane node cannot move.
  - fields: [network.zones]
    values: [{network: {zones: [europe-west1-c, europe-west1-d]}}]
    impact: [refused, none]
  - fields: [api.allow]
    values: [{api: {allow: [203.0.113.0/24]}}, {api: {allow: [203.0.113.0/24, 198.51.100.0/24]}}]
    impact: [none, none, none]
  - fields: ["firewall[].description"]
    values:
      - {firewall: [{description: Metrics, from: 10.99.0.0/16, to: nodes, ports: [9100]}]}
      - {firewall: [{description: Prometheus, from: 10.99.0.0/16, to: nodes, ports: [9100]}]}
    impact: [none, none, outage]
  - fields: ["firewall[].from", "firewall[].to", "firewall[].protocol", "firewall[].ports"]
    values:
      - {firewall: [{description: Syslog, from: vpc, to: nodes, protocol: udp, ports: [514]}]}
      - {firewall: [{description: Runners, from: 10.98.0.0/16, to: controlPlane, ports: [443]}]}
    impact: [none, outage, outage]
  - fields: [ssh.allow]
    values: [{ssh: {allow: [203.0.113.0/24, 198.51.100.0/24]}}]
    impact: [none, none]
  # A running worker cannot get a public address.
  - fields: [gce.ssh]
    values: [{gce: {ssh: direct}}]
    impact: [refused, none]
  # Each way gives up public addresses: the jump host's, or the nodes'.
  - fields: [gce.ssh]
    values: [{gce: {ssh: direct}, pools: {workers: null, public: {size: 2}}}]
    impact: [data-loss, data-loss]

  # Instances
  # The API's public address moves from the node to a load balancer.
  - fields: [controlPlane.count]
    values: [{controlPlane: {count: 3}}]
    impact: [restart, refused]
  - fields: [controlPlane.machineTypes]
    values: [{controlPlane: {machineTypes: [e2-standard-4]}}]
    impact: [refused, none]
  # These reach only new instances.
  - fields: [controlPlane.image, controlPlane.cloudInit]
    values:
      - {controlPlane: {image: projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64}}
      - {controlPlane: {image: projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64, cloudInit: "#cloud-config\ntimezone: UTC\n"}}
    impact: [none, none, none]
  # A disk cannot shrink. The provider grows one in place, which the fakes do not model.
  - fields: [controlPlane.disk.size]
    values: [{controlPlane: {disk: {size: 30}}}]
    impact: [refused, none]
  - fields: [pools]
    values: [{pools: {extra: {size: 1}}}, {pools: {renamed: {size: 1}}}]
    impact: [none, restart, restart]
  - fields: [pools.*.size]
    values: [{pools: {workers: {size: 3}}}, {pools: {workers: {size: 1}}}]
    impact: [none, restart, none]
  - fields: [pools.*.zones]
    values: [{pools: {workers: {zones: [europe-west1-b]}}}]
    impact: [restart, restart]
  - fields: [pools.*.machineTypes]
    values: [{pools: {workers: {machineTypes: [e2-standard-4]}}}]
    impact: [restart, restart]
  - fields: [pools.*.spot]
    values: [{pools: {workers: {spot: true}}}]
    impact: [restart, restart]
  - fields: [pools.*.disk.size]
    values: [{pools: {workers: {disk: {size: 100}}}}]
    impact: [restart, restart]
  - fields: [pools.*.image, pools.*.cloudInit]
    values:
      - {pools: {workers: {image: projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64}}}
      - {pools: {workers: {image: projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64, cloudInit: "#cloud-config\ntimezone: UTC\n"}}}
    impact: [restart, restart, restart]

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
    impact: [restart, restart]
  - fields: [helm.releases.*.repository, helm.releases.*.timeoutSeconds]
    given: *release
    values: [{helm: {releases: {shop: {timeoutSeconds: 900}}}}, {helm: {releases: {shop: {repository: "https://mirror.example.com"}}}}]
    impact: [none, restart, restart]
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
  - fields: [helm.releases.*.secretValues.*.googleSecret]
    given: *release
    values: [{helm: {releases: {shop: {secretValues: {password: {googleSecret: shop-database}}}}}}]
    impact: [restart, restart]
