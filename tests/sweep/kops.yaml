# The format is described in docs/contributing/testing.md.
base:
  apiVersion: terrakeel/v1
  name: sweep.example.com
  platform: kops
  region: eu-west-1
  kubernetes: 1.35.8
  network: {zones: [eu-west-1a, eu-west-1b]}
  pools:
    web: {size: 2}
  access:
    - &deployer {principal: "arn:aws:iam::123456789012:user/deployer", role: admin}

cases:
  # The cluster
  - fields: [name]
    values: [{name: other.example.com}]
    impact: [refused, none]
  - fields: [platform]
    values:
      - {platform: gce, name: sweep, region: europe-west1, gce: {project: example-project, ssh: iap}, network: null, access: null}
    impact: [refused, none]
  - fields: [region]
    values: [{region: eu-west-2, network: {zones: [eu-west-2a, eu-west-2b]}}]
    impact: [refused, none]
  - fields: [kubernetes]
    values: [{kubernetes: 1.36.4}]
    impact: [restart, refused]
  - fields: [tags]
    values: [{tags: {team: shop}}, {tags: {team: data}}]
    impact: [restart, restart, restart]
  - fields: [aws.account]
    values: [{aws: {account: "123456789012"}}, {aws: {account: "210987654321"}}]
    impact: [none, refused, none]
  - fields: [aws.assumeRole]
    given: {access: [*deployer, {principal: "arn:aws:iam::123456789012:role/terraform", role: admin}]}
    values: [{aws: {assumeRole: "arn:aws:iam::123456789012:role/terraform"}}]
    impact: [none, none]
  - fields: [aws.iamPath, aws.namePrefix]
    values: [{aws: {iamPath: /platform/}}, {aws: {namePrefix: acme-}}]
    impact: [refused, refused, none]
  - fields: [aws.permissionsBoundary]
    values:
      - {aws: {permissionsBoundary: "arn:aws:iam::123456789012:policy/boundary"}}
      - {aws: {permissionsBoundary: "arn:aws:iam::123456789012:policy/boundary-2"}}
    impact: [outage, outage, none]
  - fields: [state.bucket, state.region, state.lockTable]
    values: [{state: {bucket: sweep-state}}, {state: {bucket: sweep-state-2, region: eu-west-2, lockTable: sweep-locks}}]
    impact: [none, none, none]
  - fields: [state.prefix, state.role, state.kmsKey]
    given: {state: {bucket: sweep-state}}
    values:
      - {state: {prefix: prod, role: "arn:aws:iam::123456789012:role/tfstate"}}
      - state:
          prefix: prod
          kmsKey: arn:aws:kms:eu-west-1:123456789012:key/1234abcd-12ab-44cd-96ef-1234567890ab
    impact: [none, none, none]
  - fields: [state.create]
    values: [{state: {bucket: sweep-new-state, create: true}}]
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
  - fields: [network.zones]
    values: [{network: {zones: [eu-west-1a, eu-west-1c]}}]
    impact: [refused, none]
  # Every node stores the load balancer's addresses, and kops cannot take a subnet from the load balancer.
  - fields: [network.zones]
    values: [{network: {zones: [eu-west-1a, eu-west-1b, eu-west-1c]}}]
    impact: [restart, refused]
  # A zone's connections break when its route moves to another gateway. The revert gives up that gateway's address.
  - fields: [network.nat]
    values: [{network: {nat: perZone}}]
    impact: [outage, data-loss]
  - fields: [network.serviceCidr]
    values: [{network: {serviceCidr: 172.21.0.0/20}}]
    impact: [refused, none]
  - fields: [network.podCidr]
    values: [{network: {podCidr: 172.20.0.0/16}}]
    impact: [refused, none]
  - fields: [network.cni]
    values: [{network: {cni: calico}}]
    impact: [refused, none]
  - fields: [network.vpc]
    values:
      - &existing
        network:
          zones: null
          vpc: vpc-0a000000000000001
          subnets:
            - &private-a {id: subnet-0a000000000000001, zone: eu-west-1a, type: private}
            - &public-a {id: subnet-0b000000000000001, zone: eu-west-1a, type: public}
    impact: [refused, none]
  - fields: ["network.subnets[].id", "network.subnets[].zone", "network.subnets[].type"]
    given: *existing
    values:
      - {network: {subnets: [*private-a, *public-a, {id: subnet-0a000000000000002, zone: eu-west-1b, type: private}]}}
    impact: [restart, refused]
  - fields: [api.public]
    values: [{api: {public: false}}]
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
    impact: [none, outage, none]
  - fields: [api.names]
    values: [{api: {names: [kubernetes.example.com]}}, {api: {names: [k8s.example.com]}}]
    impact: [restart, restart, restart]

  # kops
  - fields: [kops.stateStore]
    values: [{kops: {stateStore: "s3://sweep-state/kops"}}]
    impact: [refused, none]
  - fields: [kops.createStateStore]
    given: {kops: {stateStore: "s3://sweep-kops", createStateStore: true}}
    values: [{kops: {createStateStore: false}}]
    impact: [none, none]
  - fields: [kops.dns.zone, kops.dns.private]
    values: [{kops: {dns: {zone: example.com}}}, {kops: {dns: {zone: example.com, private: true}}}]
    impact: [refused, refused, none]
  - fields: [kops.adminRole]
    values: [{kops: {adminRole: true}}]
    impact: [none, none]
  - fields: [kops.creatorAdmin]
    values: [{kops: {creatorAdmin: true}, access: null}]
    impact: [none, none]
  - fields: [kops.securityGroups.api]
    given: *existing
    values: [{kops: {securityGroups: {api: sg-0a000000000000004}}}]
    impact: [outage, outage]
  - fields: [kops.securityGroups.controlPlane]
    given: *existing
    values: [{kops: {securityGroups: {controlPlane: sg-0a000000000000001}}}]
    impact: [refused, none]
  - fields: [kops.securityGroups.nodes]
    given: *existing
    values:
      - {kops: {securityGroups: {nodes: sg-0a000000000000002}}}
      - {kops: {securityGroups: &own-groups {api: sg-0a000000000000004, controlPlane: sg-0a000000000000001}}}
    impact: [refused, refused, none]
  - fields: [kops.securityGroups.nodes]
    given:
      network: {zones: null, vpc: vpc-0a000000000000001, subnets: [*private-a, *public-a]}
      kops: {securityGroups: *own-groups}
    values: [{kops: {securityGroups: {nodes: sg-0a000000000000002}}}]
    impact: [outage, outage]
  - fields: [kops.securityGroups.controlPlane]
    given:
      network: {zones: null, vpc: vpc-0a000000000000001, subnets: [*private-a, *public-a]}
      kops: {securityGroups: {api: sg-0a000000000000004, nodes: sg-0a000000000000002}}
    values: [{kops: {securityGroups: {controlPlane: sg-0a000000000000001}}}]
    impact: [outage, outage]
  - fields: [kops.jumpHost.allow]
    given: &key {controlPlane: {sshKey: operations}}
    values: [{kops: {jumpHost: {allow: [203.0.113.0/24]}}}, {kops: {jumpHost: {allow: [198.51.100.0/24]}}}]
    impact: [none, none, none]
  - fields: [kops.cluster]
    values: [{kops: {cluster: {kubeAPIServer: {auditLogMaxAge: 30}}}}, {kops: {cluster: {kubelet: {maxPods: 50}}}}]
    impact: [restart, restart, restart]

  # Access and add-ons
  - fields: ["access[].principal", "access[].role"]
    values:
      - {access: [*deployer, {principal: "arn:aws:iam::123456789012:role/developers", role: view}]}
      - {access: [*deployer, {principal: "arn:aws:iam::123456789012:role/support", role: edit}]}
    impact: [none, none, none]
  - fields: ["access[].username", "access[].groups"]
    values:
      - {access: [*deployer, {principal: "arn:aws:iam::123456789012:role/support", username: support, groups: [support]}]}
    impact: [none, none]
  # A namespace is deleted with the last grant that names it.
  - fields: ["access[].namespaces"]
    values:
      - {access: [*deployer, {principal: "arn:aws:iam::123456789012:role/developers", role: edit, namespaces: [apps]}]}
      - {access: [*deployer, {principal: "arn:aws:iam::123456789012:role/developers", role: edit, namespaces: [default]}]}
    impact: [none, data-loss, none]
  - fields: [addons.*.kops]
    values: [{addons: {cluster-autoscaler: {}}}, {addons: {cluster-autoscaler: {kops: {expander: least-waste}}}}]
    impact: [none, restart, none]

  # The control plane node
  - fields: [controlPlane.count]
    values: [{controlPlane: {count: 3}}]
    impact: [refused, none]
  - fields: [controlPlane.machineTypes]
    values: [{controlPlane: {machineTypes: [m7i.large]}}, {controlPlane: {machineTypes: [m7g.large]}}]
    impact: [restart, restart, restart]
  - fields: [controlPlane.spot.maxPrice]
    values: [{controlPlane: {spot: true}}, {controlPlane: {spot: {maxPrice: 0.2}}}]
    impact: [none, restart, restart]
  - fields: [controlPlane.spot.strategy, controlPlane.spot.onDemandBase, controlPlane.spot.onDemandPercent]
    values: [{controlPlane: {spot: {strategy: capacity-optimized, onDemandBase: 1, onDemandPercent: 50}}}]
    impact: [none, none]
  - fields: [controlPlane.image]
    values: [{controlPlane: {image: ami-0a000000000000001}}]
    impact: [restart, restart]
  - fields: [controlPlane.disk.size]
    values: [{controlPlane: {disk: {size: 80}}}, {controlPlane: {disk: {size: 30}}}]
    impact: [restart, restart, restart]
  - fields: [controlPlane.disk.type, controlPlane.disk.iops, controlPlane.disk.throughput]
    values: [{controlPlane: {disk: {iops: 4000, throughput: 250}}}, {controlPlane: {disk: {type: io2, iops: 1000}}}]
    impact: [restart, restart, restart]
  - fields: [controlPlane.subnets]
    values: [{controlPlane: {subnets: public}}]
    impact: [restart, restart]
  - fields: [controlPlane.zones]
    values: [{controlPlane: {zones: [eu-west-1b]}}]
    impact: [refused, none]
  - fields: [controlPlane.labels]
    values: [{controlPlane: {labels: {tier: front}}}, {controlPlane: {labels: {tier: back}}}]
    impact: [restart, restart, restart]
  - fields: ["controlPlane.taints[].key", "controlPlane.taints[].value", "controlPlane.taints[].effect"]
    values:
      - {controlPlane: {taints: [{key: quiet, effect: PreferNoSchedule}]}}
      - {controlPlane: {taints: [{key: calm, value: shop, effect: PreferNoSchedule}]}}
    impact: [restart, restart, restart]
  - fields: [controlPlane.tags]
    values: [{controlPlane: {tags: {tier: front}}}, {controlPlane: {tags: {tier: back}}}]
    impact: [restart, restart, restart]
  - fields: [controlPlane.securityGroups]
    given: *existing
    values: [{controlPlane: {securityGroups: [sg-0a000000000000003]}}]
    impact: [restart, restart]
  - fields: [controlPlane.policies]
    values: [{controlPlane: {policies: ["arn:aws:iam::123456789012:policy/assets"]}}]
    impact: [none, outage]
  - fields: ["controlPlane.statements[].description", "controlPlane.statements[].effect", "controlPlane.statements[].actions", "controlPlane.statements[].exceptActions", "controlPlane.statements[].resources", "controlPlane.statements[].exceptResources", "controlPlane.statements[].conditions"]
    values:
      - {controlPlane: {statements: [{description: Reads, actions: ["s3:GetObject"], resources: ["arn:aws:s3:::assets/*"]}]}}
      - {controlPlane: {statements: [{description: Confines, effect: deny, exceptActions: ["s3:*"], exceptResources: ["arn:aws:s3:::assets/*"], conditions: {Bool: {"aws:SecureTransport": "false"}}}]}}
    impact: [none, outage, none]
  - fields: [controlPlane.instanceProfile]
    values: [{controlPlane: {instanceProfile: "arn:aws:iam::123456789012:instance-profile/own-control-plane"}}]
    impact: [restart, restart]
  - fields: [controlPlane.sshKey]
    given: *key
    values:
      - {controlPlane: {sshKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl ops}}
    impact: [restart, restart]
  - fields: [controlPlane.startup]
    values: [{controlPlane: {startup: [echo one]}}, {controlPlane: {startup: [echo two]}}]
    impact: [restart, restart, restart]
  - fields: [controlPlane.detailedMonitoring]
    values: [{controlPlane: {detailedMonitoring: true}}]
    impact: [restart, restart]
  - fields: [controlPlane.metadataHopLimit]
    values: [{controlPlane: {metadataHopLimit: 2}}]
    impact: [restart, restart]
  - fields: [controlPlane.kops]
    values: [{controlPlane: {kops: {kubelet: {maxPods: 50}}}}, {controlPlane: {kops: {kubelet: {maxPods: 40}}}}]
    impact: [restart, restart, restart]

  # Pools
  - fields: [pools]
    values: [{pools: {extra: {size: 1}}}, {pools: {renamed: {size: 1}}}]
    impact: [none, restart, restart]
  - fields: [pools.*.size]
    values: [{pools: {web: {size: 3}}}, {pools: {web: {size: 1}}}]
    impact: [none, restart, none]
  - fields: [pools.*.size.min, pools.*.size.max]
    values: [{pools: {web: {size: {min: 1, max: 4}}}}, {pools: {web: {size: {min: 2, max: 3}}}}]
    impact: [none, none, none]
  - fields: [pools.*.machineTypes]
    values: [{pools: {web: {machineTypes: [m7i.large]}}}, {pools: {web: {machineTypes: [m7g.large]}}}]
    impact: [restart, restart, restart]
  - fields: [pools.*.spot.maxPrice]
    values: [{pools: {web: {spot: true}}}, {pools: {web: {spot: {maxPrice: 0.2}}}}]
    impact: [none, restart, restart]
  - fields: [pools.*.spot.strategy, pools.*.spot.onDemandBase, pools.*.spot.onDemandPercent]
    values: [{pools: {web: {spot: {strategy: capacity-optimized, onDemandBase: 1, onDemandPercent: 50}}}}]
    impact: [none, none]
  - fields: [pools.*.image]
    values: [{pools: {web: {image: ami-0a000000000000001}}}]
    impact: [restart, restart]
  - fields: [pools.*.disk.size]
    values: [{pools: {web: {disk: {size: 80}}}}, {pools: {web: {disk: {size: 30}}}}]
    impact: [restart, restart, restart]
  - fields: [pools.*.disk.type, pools.*.disk.iops, pools.*.disk.throughput]
    values: [{pools: {web: {disk: {iops: 4000, throughput: 250}}}}, {pools: {web: {disk: {type: io2, iops: 1000}}}}]
    impact: [restart, restart, restart]
  - fields: [pools.*.subnets]
    values: [{pools: {web: {subnets: public}}}]
    impact: [restart, restart]
  # Auto Scaling also moves machines into a zone that a pool gains.
  - fields: [pools.*.zones]
    values: [{pools: {web: {zones: [eu-west-1a]}}}]
    impact: [restart, restart]
  - fields: [pools.*.labels]
    values: [{pools: {web: {labels: {tier: front}}}}, {pools: {web: {labels: {tier: back}}}}]
    impact: [restart, restart, restart]
  - fields: ["pools.*.taints[].key", "pools.*.taints[].value", "pools.*.taints[].effect"]
    values:
      - {pools: {web: {taints: [{key: quiet, effect: PreferNoSchedule}]}}}
      - {pools: {web: {taints: [{key: calm, value: shop, effect: PreferNoSchedule}]}}}
    impact: [restart, restart, restart]
  - fields: [pools.*.tags]
    values: [{pools: {web: {tags: {tier: front}}}}, {pools: {web: {tags: {tier: back}}}}]
    impact: [restart, restart, restart]
  - fields: [pools.*.targetGroups]
    given: *existing
    values:
      - {pools: {web: {targetGroups: ["arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/shop/0123456789abcdef"]}}}
    impact: [none, outage]
  - fields: [pools.*.securityGroups]
    given: *existing
    values: [{pools: {web: {securityGroups: [sg-0a000000000000003]}}}]
    impact: [restart, restart]
  # A pool with permissions of its own gets a role of its own, and so new nodes.
  - fields: [pools.*.policies]
    values: [{pools: {web: {policies: ["arn:aws:iam::123456789012:policy/assets"]}}}]
    impact: [restart, restart]
  - fields: ["pools.*.statements[].description", "pools.*.statements[].effect", "pools.*.statements[].actions", "pools.*.statements[].exceptActions", "pools.*.statements[].resources", "pools.*.statements[].exceptResources", "pools.*.statements[].conditions"]
    values:
      - {pools: {web: {statements: [{description: Reads, actions: ["s3:GetObject"], resources: ["arn:aws:s3:::assets/*"]}]}}}
      - {pools: {web: {statements: [{description: Confines, effect: deny, exceptActions: ["s3:*"], exceptResources: ["arn:aws:s3:::assets/*"], conditions: {Bool: {"aws:SecureTransport": "false"}}}]}}}
    impact: [restart, outage, restart]
  - fields: [pools.*.instanceProfile]
    values: [{pools: {web: {instanceProfile: "arn:aws:iam::123456789012:instance-profile/own-nodes"}}}]
    impact: [restart, restart]
  - fields: [pools.*.sshKey]
    values: [{controlPlane: {sshKey: operations}, pools: {web: {sshKey: operations}}}]
    impact: [restart, refused]
  - fields: [pools.*.startup]
    values: [{pools: {web: {startup: [echo one]}}}, {pools: {web: {startup: [echo two]}}}]
    impact: [restart, restart, restart]
  - fields: [pools.*.detailedMonitoring]
    values: [{pools: {web: {detailedMonitoring: true}}}]
    impact: [restart, restart]
  - fields: [pools.*.metadataHopLimit]
    values: [{pools: {web: {metadataHopLimit: 2}}}]
    impact: [restart, restart]
  - fields: [pools.*.kops]
    values: [{pools: {web: {kops: {kubelet: {maxPods: 50}}}}}, {pools: {web: {kops: {kubelet: {maxPods: 40}}}}}]
    impact: [restart, restart, restart]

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
  - fields: [helm.releases.*.secretValues.*.env, helm.releases.*.secretValues.*.ssmParameter]
    given: *release
    values:
      - {helm: {releases: {shop: {secretValues: {token: {env: SWEEP_TOKEN}}}}}}
      - {helm: {releases: {shop: {secretValues: {token: {ssmParameter: /shop/token}}}}}}
    impact: [restart, restart, restart]
  - fields: [helm.releases.*.secretValues.*.awsSecret, helm.releases.*.secretValues.*.key]
    given: *release
    values:
      - {helm: {releases: {shop: {secretValues: {password: {awsSecret: shop/database}}}}}}
      - {helm: {releases: {shop: {secretValues: {password: {awsSecret: shop/database, key: password}}}}}}
    impact: [restart, restart, restart]
