# The format is described in docs/contributing/testing.md.
base:
  apiVersion: terrakeel/v1
  name: sweep
  platform: eks
  region: eu-west-1
  kubernetes: "1.35"
  network: {zones: [eu-west-1a, eu-west-1b]}
  pools:
    web: {size: 2}
    own: {managed: false, size: 2}
  helm: {repository: "https://charts.example.com"}
  access:
    - &deployer {principal: "arn:aws:iam::123456789012:user/deployer", role: admin}

cases:
  # The cluster
  - fields: [name]
    values: [{name: other}]
    impact: [refused, none]
  - fields: [platform]
    values: [{platform: kops, kubernetes: 1.35.8, helm: null, pools: {own: {managed: null}}}]
    impact: [refused, none]
  - fields: [region]
    values: [{region: eu-west-2, network: {zones: [eu-west-2a, eu-west-2b]}}]
    impact: [refused, none]
  - fields: [kubernetes]
    values: [{kubernetes: "1.36"}]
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
  - fields: [network.zones]
    values: [{network: {zones: [eu-west-1a, eu-west-1b, eu-west-1c]}}]
    impact: [restart, restart]
  # A zone's connections break when its route moves to another gateway. The revert gives up that gateway's address.
  - fields: [network.nat]
    values: [{network: {nat: perZone}}]
    impact: [outage, data-loss]
  - fields: [network.ipv6]
    values: [{network: {ipv6: vpc}}]
    impact: [none, refused]
  - fields: [network.ipv6]
    values: [{network: {ipv6: pods}}]
    impact: [refused, none]
  - fields: [network.hostnames]
    values: [{network: {hostnames: resource}}]
    impact: [none, none]
  - fields: [network.endpoints]
    values: [{network: {endpoints: [logs]}}, {network: {endpoints: [logs, kms]}}]
    impact: [none, none, outage]
  - fields: [network.isolated]
    values: [{network: {isolated: true}}]
    impact: [data-loss, outage]
  - fields: [network.serviceCidr]
    values: [{network: {serviceCidr: 172.21.0.0/16}}]
    impact: [refused, none]
  - fields: ["network.subnets[].cidr", "network.subnets[].zone", "network.subnets[].type"]
    values:
      - network:
          zones: null
          subnets:
            - {cidr: 10.0.200.0/24, zone: eu-west-1a, type: public}
            - {cidr: 10.0.201.0/24, zone: eu-west-1a, type: private}
            - {cidr: 10.0.202.0/24, zone: eu-west-1b, type: private}
    impact: [refused, none]
  - fields: [network.vpc]
    values:
      - &existing
        network:
          zones: null
          vpc: vpc-0a000000000000001
          subnets:
            - &private-a {id: subnet-0a000000000000001, zone: eu-west-1a, type: private}
            - &private-b {id: subnet-0a000000000000002, zone: eu-west-1b, type: private}
    impact: [refused, none]
  - fields: ["network.subnets[].id"]
    given: *existing
    values: [{network: {subnets: [*private-a, *private-b, {id: subnet-0b000000000000001, zone: eu-west-1a, type: public}]}}]
    impact: [none, none]
  - fields: [network.privateSubnets, network.publicSubnets]
    given: *existing
    values:
      - {network: {subnets: null, privateSubnets: [subnet-0a000000000000001, subnet-0a000000000000002]}}
      - network:
          subnets: null
          privateSubnets: {terraform: '["subnet-0a000000000000001", "subnet-0a000000000000002"]'}
          publicSubnets: [subnet-0b000000000000001]
    impact: [none, none, none]
  - fields: [network.podSubnets]
    given: *existing
    values: [{network: {podSubnets: [subnet-0b000000000000001, subnet-0b000000000000002]}}]
    impact: [restart, outage]
  - fields: [network.podCidr]
    values: [{network: {podCidr: 100.64.0.0/16}}]
    impact: [restart, refused]
  - fields: [network.prefixDelegation]
    values: [{network: {prefixDelegation: true}}]
    impact: [restart, restart]
  - fields: [api.allow]
    given: {api: {public: false}}
    values: [{api: {allow: [10.0.0.0/16]}}, {api: {allow: {terraform: '["10.0.0.0/16", "10.9.0.0/16"]'}}}]
    impact: [none, none, none]
  - fields: ["firewall[].to"]
    values: [{firewall: [{description: Mail, from: nodes, to: 10.9.0.0/24, ports: [25]}]}]
    impact: [outage, outage]
  - fields: [api.public]
    values: [{api: {public: false}}]
    impact: [none, none]
  # The nodes lose their connections to the private endpoint.
  - fields: [api.private]
    values: [{api: {private: false}}]
    impact: [outage, none]
  - fields: [api.tunnel]
    values: [{api: {tunnel: true}}]
    impact: [none, none]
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

  # The control plane
  - fields: [eks.authentication]
    values: [{eks: {authentication: both}}]
    impact: [refused, none]
  - fields: [eks.authentication]
    given: {eks: {authentication: configMap, creatorAdmin: true}}
    values: [{eks: {authentication: both}}, {eks: {authentication: accessEntries}}]
    impact: [none, none, refused]
  - fields: [eks.creatorAdmin]
    values: [{eks: {creatorAdmin: true}}]
    impact: [none, none]
  - fields: [eks.identity]
    values: [{eks: {identity: irsa}}]
    impact: [restart, refused]
  - fields: [eks.logs.types]
    values: [{eks: {logs: {types: [audit]}}}, {eks: {logs: {types: [api, scheduler]}}}]
    impact: [none, none, none]
  - fields: [eks.logs.retentionDays]
    values: [{eks: {logs: {retentionDays: 365}}}, {eks: {logs: {retentionDays: 7}}}]
    impact: [none, data-loss, none]
  # EKS cannot turn encryption off or change its key.
  - fields: [eks.secretsEncryption]
    values: [{eks: {secretsEncryption: true}}]
    impact: [none, refused]
  - fields: [eks.secretsEncryption.key]
    values:
      - {eks: {secretsEncryption: {key: "arn:aws:kms:eu-west-1:123456789012:key/1234abcd-12ab-44cd-96ef-1234567890ab"}}}
      - {eks: {secretsEncryption: true}}
    impact: [none, refused, refused]
  - fields: [eks.deletionProtection]
    values: [{eks: {deletionProtection: true}}]
    impact: [none, none]
  - fields: [eks.support]
    values: [{eks: {support: standard}}]
    impact: [none, none]
  - fields: [eks.zonalShift]
    values: [{eks: {zonalShift: true}}]
    impact: [none, none]
  - fields: [eks.tier]
    values: [{eks: {tier: xl}}, {eks: {tier: 2xl}}]
    impact: [none, none, none]
  - fields: [eks.role]
    values: [{eks: {role: "arn:aws:iam::123456789012:role/own-cluster"}}]
    impact: [refused, none]
  - fields: [eks.policies]
    values: [{eks: {policies: ["arn:aws:iam::aws:policy/AmazonEKSVPCResourceController"]}}]
    impact: [none, outage]
  - fields: [eks.securityGroup]
    given: *existing
    values: [{eks: {securityGroup: sg-0a000000000000001}}]
    impact: [outage, outage]
  - fields: [eks.nodeSecurityGroup]
    given: *existing
    values: [{eks: {nodeSecurityGroup: sg-0a000000000000002}}]
    impact: [outage, outage]
  - fields: [eks.subnets]
    given: *existing
    values:
      - network: {subnets: [*private-a, *private-b, {id: subnet-0b000000000000001, zone: eu-west-1a, type: public}]}
        eks: {subnets: [subnet-0b000000000000001, subnet-0a000000000000002]}
    impact: [none, none]
  - fields: [eks.adopted]
    given: *existing
    values: [{eks: {adopted: true}}]
    impact: [none, none]
  - fields: [eks.autoMode.pools]
    values: [{eks: {autoMode: true}}, {eks: {autoMode: {pools: [system]}}}]
    impact: [none, outage, data-loss]
  - fields: [eks.autoMode.role]
    given: {eks: {autoMode: true}}
    values: [{eks: {autoMode: {role: "arn:aws:iam::123456789012:role/own-auto"}}}]
    impact: [refused, none]
  - fields: [eks.identityProvider.name, eks.identityProvider.issuer, eks.identityProvider.clientId]
    values:
      - {eks: {identityProvider: {name: staff, issuer: "https://id.example.com", clientId: kubernetes}}}
      - {eks: {identityProvider: {name: people, issuer: "https://login.example.com", clientId: sweep}}}
    impact: [none, none, none]
  - fields: [eks.hybridNodes.nodeRanges, eks.hybridNodes.podRanges]
    values:
      - {eks: {hybridNodes: {nodeRanges: [10.80.0.0/16]}}}
      - {eks: {hybridNodes: {nodeRanges: [10.81.0.0/16], podRanges: [10.85.0.0/16]}}}
    impact: [none, outage, outage]
  - fields: [eks.capabilities.*.type]
    values: [{eks: {capabilities: {compose: {type: kro}}}}]
    impact: [none, outage]

  # Access
  - fields: ["access[].principal", "access[].role"]
    values:
      - {access: [*deployer, {principal: "arn:aws:iam::123456789012:role/developers", role: view}]}
      - {access: [*deployer, {principal: "arn:aws:iam::123456789012:role/support", role: edit}]}
    impact: [none, none, none]
  - fields: ["access[].username", "access[].groups", "access[].policies"]
    values:
      - {access: [*deployer, {principal: "arn:aws:iam::123456789012:role/support", username: support, groups: [support]}]}
      - {access: [*deployer, {principal: "arn:aws:iam::123456789012:role/support", policies: [AmazonEKSAdminViewPolicy]}]}
    impact: [none, none, none]
  # The entry stays, and the provider keeps a username that is left out.
  - fields: ["access[].username"]
    values: [{access: [{principal: "arn:aws:iam::123456789012:user/deployer", role: admin, username: deployer}]}]
    impact: [none, none]
  # A namespace is deleted with the last grant that names it.
  - fields: ["access[].namespaces"]
    values:
      - {access: [*deployer, {principal: "arn:aws:iam::123456789012:role/developers", role: edit, namespaces: [apps]}]}
      - {access: [*deployer, {principal: "arn:aws:iam::123456789012:role/developers", role: edit, namespaces: [default]}]}
    impact: [none, data-loss, none]
  - fields: ["access[].nodes"]
    values: [{access: [*deployer, {principal: "arn:aws:iam::123456789012:role/own-nodes", nodes: true}]}]
    impact: [none, outage]

  # Whole pools
  - fields: [pools]
    values: [{pools: {extra: {size: 1}}}, {pools: {renamed: {size: 1}}}]
    impact: [none, restart, restart]
  - fields: [pools]
    values: [{pools: {extra-own: {managed: false, size: 1}}}, {pools: {renamed-own: {managed: false, size: 1}}}]
    impact: [none, restart, restart]
  - fields: [pools]
    values: [{pools: {web: null, own: null}}]
    impact: [outage, none]
  - fields: [pools.*.managed]
    values: [{pools: {web: {managed: false}}}]
    impact: [restart, restart]
  - fields: [pools.*.managed]
    values: [{pools: {own: {managed: true}}}]
    impact: [restart, restart]

  # A managed pool
  - fields: [pools.*.machineTypes]
    values: [{pools: {web: {machineTypes: [m7i.large]}}}, {pools: {web: {machineTypes: [m7g.large]}}}]
    impact: [restart, restart, restart]
  - fields: [pools.*.size]
    values: [{pools: {web: {size: 3}}}, {pools: {web: {size: 1}}}]
    impact: [none, restart, none]
  - fields: [pools.*.size.min, pools.*.size.max]
    values: [{pools: {web: {size: {min: 1, max: 4}}}}, {pools: {web: {size: {min: 2, max: 3}}}}]
    impact: [none, none, none]
  - fields: [pools.*.size.desired]
    values: [{pools: {web: {size: {min: 1, desired: 3, max: 4}}}}]
    impact: [none, restart]
  - fields: [pools.*.spot]
    values: [{pools: {web: {spot: true}}}]
    impact: [restart, restart]
  - fields: [pools.*.os]
    values: [{pools: {web: {os: bottlerocket}}}]
    impact: [restart, restart]
  - fields: [pools.*.image]
    values: [{pools: {web: {os: al2023, image: ami-0a000000000000001}}}]
    impact: [restart, restart]
  - fields: [pools.*.disk.size]
    values: [{pools: {web: {disk: {size: 80}}}}, {pools: {web: {disk: {size: 30}}}}]
    impact: [restart, restart, restart]
  - fields: [pools.*.disk.type, pools.*.disk.iops, pools.*.disk.throughput]
    values: [{pools: {web: {disk: {iops: 4000, throughput: 250}}}}, {pools: {web: {disk: {type: io2, iops: 1000}}}}]
    impact: [restart, restart, restart]
  - fields: [pools.*.disk.key]
    values: [{pools: {web: {disk: {key: alias/nodes}}}}]
    impact: [restart, restart]
  - fields: [pools.*.subnets]
    values: [{pools: {web: {subnets: public}}}]
    impact: [restart, restart]
  - fields: [pools.*.zones]
    values: [{pools: {web: {zones: [eu-west-1a]}}}]
    impact: [restart, restart]
  - fields: [pools.*.volumes.*.size, pools.*.volumes.*.type, pools.*.volumes.*.iops, pools.*.volumes.*.throughput]
    values:
      - {pools: {web: {volumes: {/dev/xvdf: {size: 100, throughput: 250}}}}}
      - {pools: {web: {volumes: {/dev/xvdf: {size: 200, type: io2, iops: 1000}}}}}
    impact: [restart, restart, restart]
  - fields: [pools.*.efa, pools.*.placementGroup]
    given: &one-zone {pools: {web: {zones: [eu-west-1a], machineTypes: [c5n.9xlarge]}, own: {zones: [eu-west-1a], machineTypes: [c5n.9xlarge]}}}
    values: [{pools: {web: {placementGroup: true}, own: {placementGroup: true}}}, {pools: {web: {efa: true}, own: {efa: true}}}]
    impact: [restart, restart, outage]
  - fields: [pools.*.capacityReservation, pools.*.capacityBlock]
    given: *one-zone
    values: [{pools: {web: {capacityReservation: cr-0a000000000000001}}}, {pools: {web: {capacityBlock: cr-0a000000000000002}}}]
    impact: [restart, restart, restart]
  - fields: [pools.*.labels]
    values: [{pools: {web: {labels: {tier: front}}}}, {pools: {web: {labels: {tier: back}}}}]
    impact: [none, none, none]
  - fields: ["pools.*.taints[].key", "pools.*.taints[].value"]
    values:
      - {pools: {web: {taints: [{key: quiet, effect: PreferNoSchedule}]}}}
      - {pools: {web: {taints: [{key: only, value: shop, effect: NoSchedule}]}}}
    impact: [none, none, none]
  # EKS taints the running nodes, which evicts their pods whatever the disruption budgets say.
  - fields: ["pools.*.taints[].effect"]
    values: [{pools: {web: {taints: [{key: only, effect: NoExecute}]}}}]
    impact: [outage, none]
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
    impact: [restart, outage]
  - fields: [pools.*.policies]
    values: [{pools: {web: {policies: ["arn:aws:iam::123456789012:policy/assets"]}}}]
    impact: [none, outage]
  - fields: ["pools.*.statements[].description", "pools.*.statements[].effect", "pools.*.statements[].actions", "pools.*.statements[].exceptActions", "pools.*.statements[].resources", "pools.*.statements[].exceptResources", "pools.*.statements[].conditions"]
    values:
      - {pools: {web: {statements: [{description: Reads, actions: ["s3:GetObject"], resources: ["arn:aws:s3:::assets/*"]}]}}}
      - {pools: {web: {statements: [{description: Confines, effect: deny, exceptActions: ["s3:*"], exceptResources: ["arn:aws:s3:::assets/*"], conditions: {Bool: {"aws:SecureTransport": "false"}}}]}}}
    impact: [none, outage, outage]
  - fields: [pools.*.permissions]
    values: [{pools: {web: {permissions: [ssm]}}}]
    impact: [none, outage]
  - fields: [pools.*.role]
    values: [{pools: {web: {role: "arn:aws:iam::123456789012:role/own-managed"}}}]
    impact: [restart, restart]
  - fields: [pools.*.sshKey]
    values:
      - {pools: {web: {sshKey: operations}}}
      - {pools: {web: {sshKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl ops}}}
    impact: [restart, restart, restart]
  - fields: [pools.*.sshKeyFile]
    values: [{pools: {web: {sshKeyFile: ~/.ssh/sweep.pub}}}]
    impact: [restart, restart]
  - fields: [pools.*.kubelet]
    values: [{pools: {web: {kubelet: {maxPods: 50}}}}, {pools: {web: {kubelet: {maxPods: 40}}}}]
    impact: [restart, restart, restart]
  - fields: [pools.*.startup]
    values: [{pools: {web: {startup: [echo one]}}}, {pools: {web: {startup: [echo two]}}}]
    impact: [restart, restart, restart]
  - fields: [pools.*.osConfig]
    values: [{pools: {web: {osConfig: {instance: {localStorage: {strategy: RAID0}}}}}}]
    impact: [restart, restart]
  - fields: [pools.*.detailedMonitoring]
    values: [{pools: {web: {detailedMonitoring: true}}}]
    impact: [restart, restart]
  - fields: [pools.*.metadataHopLimit]
    values: [{pools: {web: {metadataHopLimit: 2}}}]
    impact: [restart, restart]
  - fields: [pools.*.metadataTokens]
    values: [{pools: {web: {metadataTokens: optional}}}]
    impact: [restart, restart]
  - fields: [pools.*.scalingGroup.tags]
    values: [{pools: {web: {scalingGroup: {tags: {hint: a}}}}}, {pools: {web: {scalingGroup: {tags: {hint: b}}}}}]
    impact: [none, none, none]
  # The release that the pool already runs.
  - fields: [pools.*.release]
    values: [{pools: {web: {release: 1.35.0-20261201}}}]
    impact: [none, none]
  - fields: [pools.*.maxUnavailable]
    values: [{pools: {web: {maxUnavailable: 2}}}, {pools: {web: {maxUnavailable: 50%}}}]
    impact: [none, none, none]
  - fields: [pools.*.repair.maxUnhealthy, pools.*.repair.maxParallel]
    values: [{pools: {web: {repair: true}}}, {pools: {web: {repair: {maxUnhealthy: 20%, maxParallel: 2}}}}]
    impact: [none, none, none]
  - fields: ["pools.*.repair.rules[].condition", "pools.*.repair.rules[].reason", "pools.*.repair.rules[].afterMinutes", "pools.*.repair.rules[].action"]
    values:
      - {pools: {web: {repair: {rules: [{condition: NetworkingReady, reason: InterfaceNotUp, afterMinutes: 15, action: reboot}]}}}}
      - {pools: {web: {repair: {rules: [{condition: KernelReady, reason: SoftLockup, afterMinutes: 30, action: replace}]}}}}
    impact: [none, none, none]
  - fields: [pools.*.launchTemplate.id, pools.*.launchTemplate.version]
    given: *existing
    values:
      - {pools: {web: {launchTemplate: {id: lt-0a000000000000001, version: 1}}}}
      - {pools: {web: {launchTemplate: {id: lt-0a000000000000001, version: 2}}}}
    impact: [restart, restart, restart]
  - fields: [pools.*.launchTemplate.hasImage]
    given: *existing
    values: [{pools: {web: {launchTemplate: {id: lt-0a000000000000002, version: 1, hasImage: true}}}}]
    impact: [restart, restart]

  # A self-managed pool
  - fields: [pools.*.machineTypes]
    values: [{pools: {own: {machineTypes: [m7i.large]}}}, {pools: {own: {machineTypes: [m7g.large]}}}]
    impact: [restart, restart, restart]
  - fields: [pools.*.size]
    values: [{pools: {own: {size: 3}}}, {pools: {own: {size: 1}}}]
    impact: [none, restart, none]
  - fields: [pools.*.size.min, pools.*.size.max]
    values: [{pools: {own: {size: {min: 1, max: 4}}}}, {pools: {own: {size: {min: 2, max: 3}}}}]
    impact: [none, none, none]
  - fields: [pools.*.size.desired]
    values: [{pools: {own: {size: {min: 1, desired: 3, max: 4}}}}]
    impact: [none, restart]
  - fields: [pools.*.spot]
    values: [{pools: {own: {spot: true}}}]
    impact: [restart, data-loss]
  - fields: [pools.*.os]
    values: [{pools: {own: {os: bottlerocket}}}]
    impact: [restart, restart]
  - fields: [pools.*.image]
    values: [{pools: {own: {os: al2023, image: ami-0a000000000000001}}}]
    impact: [restart, restart]
  - fields: [pools.*.disk.size]
    values: [{pools: {own: {disk: {size: 80}}}}, {pools: {own: {disk: {size: 30}}}}]
    impact: [restart, restart, restart]
  - fields: [pools.*.disk.type, pools.*.disk.iops, pools.*.disk.throughput]
    values: [{pools: {own: {disk: {iops: 4000, throughput: 250}}}}, {pools: {own: {disk: {type: io2, iops: 1000}}}}]
    impact: [restart, restart, restart]
  - fields: [pools.*.disk.key]
    values: [{pools: {own: {disk: {key: alias/nodes}}}}]
    impact: [restart, restart]
  - fields: [pools.*.subnets]
    values: [{pools: {own: {subnets: public}}}]
    impact: [restart, restart]
  - fields: [pools.*.zones]
    values: [{pools: {own: {zones: [eu-west-1a]}}}]
    impact: [restart, restart]
  - fields: [pools.*.labels]
    values: [{pools: {own: {labels: {tier: front}}}}, {pools: {own: {labels: {tier: back}}}}]
    impact: [restart, restart, restart]
  - fields: ["pools.*.taints[].key", "pools.*.taints[].value"]
    values:
      - {pools: {own: {taints: [{key: quiet, effect: PreferNoSchedule}]}}}
      - {pools: {own: {taints: [{key: only, value: shop, effect: NoSchedule}]}}}
    impact: [restart, restart, restart]
  - fields: ["pools.*.taints[].effect"]
    values: [{pools: {own: {taints: [{key: only, effect: NoExecute}]}}}]
    impact: [restart, restart]
  - fields: [pools.*.tags]
    values: [{pools: {own: {tags: {tier: front}}}}, {pools: {own: {tags: {tier: back}}}}]
    impact: [restart, restart, restart]
  - fields: [pools.*.targetGroups]
    given: *existing
    values:
      - {pools: {own: {targetGroups: ["arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/shop/0123456789abcdef"]}}}
    impact: [none, outage]
  - fields: [pools.*.securityGroups]
    given: *existing
    values: [{pools: {own: {securityGroups: [sg-0a000000000000003]}}}]
    impact: [restart, outage]
  - fields: [pools.*.policies]
    values: [{pools: {own: {policies: ["arn:aws:iam::123456789012:policy/assets"]}}}]
    impact: [none, outage]
  - fields: ["pools.*.statements[].description", "pools.*.statements[].effect", "pools.*.statements[].actions", "pools.*.statements[].exceptActions", "pools.*.statements[].resources", "pools.*.statements[].exceptResources", "pools.*.statements[].conditions"]
    values:
      - {pools: {own: {statements: [{description: Reads, actions: ["s3:GetObject"], resources: ["arn:aws:s3:::assets/*"]}]}}}
      - {pools: {own: {statements: [{description: Confines, effect: deny, exceptActions: ["s3:*"], exceptResources: ["arn:aws:s3:::assets/*"], conditions: {Bool: {"aws:SecureTransport": "false"}}}]}}}
    impact: [none, outage, outage]
  - fields: [pools.*.permissions]
    values: [{pools: {own: {permissions: [ssm]}}}]
    impact: [none, outage]
  - fields: [pools.*.role]
    values: [{pools: {own: {role: "arn:aws:iam::123456789012:role/own-nodes"}}}]
    impact: [outage, outage]
  - fields: [pools.*.sshKey]
    values:
      - {pools: {own: {sshKey: operations}}}
      - {pools: {own: {sshKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl ops}}}
    impact: [restart, restart, restart]
  - fields: [pools.*.sshKeyFile]
    values: [{pools: {own: {sshKeyFile: ~/.ssh/sweep.pub}}}]
    impact: [restart, restart]
  - fields: [pools.*.kubelet]
    values: [{pools: {own: {kubelet: {maxPods: 50}}}}, {pools: {own: {kubelet: {maxPods: 40}}}}]
    impact: [restart, restart, restart]
  - fields: [pools.*.startup]
    values: [{pools: {own: {startup: [echo one]}}}, {pools: {own: {startup: [echo two]}}}]
    impact: [restart, restart, restart]
  - fields: [pools.*.osConfig]
    values: [{pools: {own: {osConfig: {instance: {localStorage: {strategy: RAID0}}}}}}]
    impact: [restart, restart]
  - fields: [pools.*.detailedMonitoring]
    values: [{pools: {own: {detailedMonitoring: true}}}]
    impact: [restart, restart]
  - fields: [pools.*.metadataHopLimit]
    values: [{pools: {own: {metadataHopLimit: 2}}}]
    impact: [restart, restart]
  - fields: [pools.*.metadataTokens]
    values: [{pools: {own: {metadataTokens: optional}}}]
    impact: [restart, restart]
  - fields: [pools.*.scalingGroup.tags]
    values: [{pools: {own: {scalingGroup: {tags: {hint: a}}}}}, {pools: {own: {scalingGroup: {tags: {hint: b}}}}}]
    impact: [none, none, none]
  - fields: [pools.*.spot.strategy, pools.*.spot.pools, pools.*.spot.maxPrice]
    values:
      - {pools: {own: {spot: {strategy: capacity-optimized}}}}
      - {pools: {own: {spot: {strategy: lowest-price, pools: 3, maxPrice: 0.2}}}}
    impact: [restart, restart, data-loss]
  - fields: [pools.*.spot.onDemandBase, pools.*.spot.onDemandPercent]
    values: [{pools: {own: {spot: {onDemandBase: 1}}}}, {pools: {own: {spot: {onDemandPercent: 50}}}}]
    impact: [restart, restart, data-loss]
  - fields: [pools.*.instanceProfile]
    values: [{pools: {own: {instanceProfile: "arn:aws:iam::123456789012:instance-profile/own-nodes"}}}]
    impact: [restart, restart]
  # The group is replaced, and its nodes cannot be drained into the new one first.
  - fields: [pools.*.scalingGroup.name]
    values: [{pools: {own: {scalingGroup: {name: own-group}}}}]
    impact: [outage, outage]
  - fields: [pools.*.scalingGroup.suspend, pools.*.scalingGroup.metrics]
    values:
      - {pools: {own: {scalingGroup: {suspend: [AZRebalance, ScheduledActions]}}}}
      - {pools: {own: {scalingGroup: {metrics: [GroupMaxSize]}}}}
    impact: [none, none, none]
  - fields: [pools.*.launchTemplate.id, pools.*.launchTemplate.version]
    given: *existing
    values:
      - {pools: {own: {role: "arn:aws:iam::123456789012:role/own-nodes", launchTemplate: {id: lt-0a000000000000003, version: 1}}}}
    impact: [restart, restart]

  # Adding and removing what the next cases are given
  # Karpenter has to outlive its pools.
  - fields: [pools.*.karpenter]
    values:
      - {pools: {burst: {karpenter: true}}}
      - {addons: {karpenter: {}}}
    impact: [none, data-loss, data-loss]
  - fields: [fargate]
    values: [{fargate: {jobs: {selectors: [{namespace: jobs}]}}}]
    impact: [none, outage]
  - fields: [addons]
    values: [{addons: {ebs-csi: {}}}]
    impact: [none, outage]
  - fields: [addons]
    values: [{addons: {coredns: false}}]
    impact: [outage, restart]
  - fields: [addons]
    values: [{addons: {external-dns: {}}}]
    impact: [none, data-loss]
  - fields: ["serviceAccounts[].name", "serviceAccounts[].namespace"]
    values:
      - {serviceAccounts: [{name: web, namespace: shop, permissions: [xray]}]}
      - {serviceAccounts: [{name: reports, namespace: analytics, permissions: [xray]}]}
    impact: [none, outage, outage]
  - fields: [terraform.module]
    values: [{terraform: {module: true}}]
    impact: [refused, none]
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

  # Add-ons
  - fields: [addons.*.version]
    given: &equipped
      addons:
        ebs-csi: {}
        cloudwatch: {}
        external-dns: {}
        aws-mountpoint-s3-csi-driver: {}
      serviceAccounts: [{name: web, namespace: shop, permissions: [xray]}]
      helm:
        releases: {shop: {version: 1.0.0}}
    values: [{addons: {ebs-csi: {version: v1.20.2-eksbuild.1}}}, {addons: {ebs-csi: {version: v1.20.1-eksbuild.1}}}]
    impact: [restart, restart, none]
  - fields: [addons.*.version]
    # The lock keeps a version that the spec has named, until it names another.
    values: [{addons: {coredns: {version: v1.2.3-eksbuild.1}}}, {addons: {coredns: {version: v1.20.1-eksbuild.1}}}]
    impact: [refused, none, none]
  - fields: [addons.*.values]
    given: *equipped
    values: [{addons: {coredns: {values: {replicaCount: 3}}}}, {addons: {coredns: {values: {podLabels: {tier: dns}}}}}]
    impact: [restart, restart, restart]
  - fields: [addons.*.values]
    given: *equipped
    values: [{addons: {external-dns: {values: {podAnnotations: {tier: dns}}}}}]
    impact: [restart, restart]
  - fields: [addons.*.repository]
    given: *equipped
    values: [{addons: {external-dns: {repository: "https://mirror.example.com"}}}]
    impact: [restart, restart]
  - fields: [addons.*.identity]
    given: *equipped
    values: [{addons: {external-dns: {identity: irsa}}}]
    impact: [restart, restart]
  - fields: [addons.*.role]
    given: *equipped
    values: [{addons: {ebs-csi: {role: "arn:aws:iam::123456789012:role/own-pods"}}}]
    impact: [restart, restart]
  - fields: [addons.*.useNodeRole]
    given: *equipped
    values: [{addons: {vpc-cni: {useNodeRole: true}}}]
    impact: [restart, outage]
  - fields: [addons.*.policies, addons.*.permissions]
    given: *equipped
    values: [{addons: {ebs-csi: {policies: ["arn:aws:iam::123456789012:policy/assets"], permissions: [xray]}}}]
    impact: [none, outage]
  - fields: ["addons.*.statements[].description", "addons.*.statements[].effect", "addons.*.statements[].actions", "addons.*.statements[].exceptActions", "addons.*.statements[].resources", "addons.*.statements[].exceptResources", "addons.*.statements[].conditions"]
    given: *equipped
    values:
      - {addons: {ebs-csi: {statements: &reads [{description: Reads, actions: ["s3:GetObject"], resources: ["arn:aws:s3:::assets/*"]}]}}}
      - {addons: {ebs-csi: {statements: &confines [{description: Confines, effect: deny, exceptActions: ["s3:*"], exceptResources: ["arn:aws:s3:::assets/*"], conditions: {Bool: {"aws:SecureTransport": "false"}}}]}}}
    impact: [none, outage, outage]
  - fields: [addons.*.serviceAccount]
    given: *equipped
    values: [{addons: {aws-mountpoint-s3-csi-driver: {serviceAccount: kube-system/s3-csi-driver-sa, policies: ["arn:aws:iam::123456789012:policy/assets"]}}}]
    impact: [restart, outage]
  # The default is several ports, so naming one closes the others.
  - fields: [addons.*.ports]
    given: *equipped
    values: [{addons: {aws-mountpoint-s3-csi-driver: {ports: [9909]}}}]
    impact: [outage, outage]
  - fields: [addons.*.hostedZones]
    given: *equipped
    values: [{addons: {external-dns: {hostedZones: [Z0123456789ABCDEFGHIJ]}}}]
    impact: [outage, restart]
  - fields: [addons.*.retentionDays]
    given: *equipped
    values: [{addons: {cloudwatch: {retentionDays: 365}}}, {addons: {cloudwatch: {retentionDays: 7}}}]
    impact: [none, data-loss, none]
  - fields: [addons.*.onConflict]
    given: *equipped
    values: [{addons: {coredns: {onConflict: preserve}}}, {addons: {coredns: {onConflict: fail}}}]
    impact: [none, none, none]
  - fields: [addons.*.tags]
    given: *equipped
    values: [{addons: {ebs-csi: {tags: {team: shop}}}}, {addons: {ebs-csi: {tags: {team: data}}}}]
    impact: [none, none, none]

  # Service accounts
  - fields: ["serviceAccounts[].policies", "serviceAccounts[].permissions"]
    given: *equipped
    values: [{serviceAccounts: [{name: web, namespace: shop, permissions: [xray, ecr-push], policies: ["arn:aws:iam::123456789012:policy/assets"]}]}]
    impact: [none, outage]
  - fields: ["serviceAccounts[].statements[].description", "serviceAccounts[].statements[].effect", "serviceAccounts[].statements[].actions", "serviceAccounts[].statements[].exceptActions", "serviceAccounts[].statements[].resources", "serviceAccounts[].statements[].exceptResources", "serviceAccounts[].statements[].conditions"]
    given: *equipped
    values:
      - {serviceAccounts: [{name: web, namespace: shop, permissions: [xray], statements: *reads}]}
      - {serviceAccounts: [{name: web, namespace: shop, permissions: [xray], statements: *confines}]}
    impact: [none, outage, outage]
  # Running pods hold sessions of the role that is deleted.
  - fields: ["serviceAccounts[].role"]
    given: *equipped
    values: [{serviceAccounts: [{name: web, namespace: shop, role: "arn:aws:iam::123456789012:role/own-pods"}]}]
    impact: [outage, outage]
  - fields: ["serviceAccounts[].roleName"]
    given: *equipped
    values: [{serviceAccounts: [{name: web, namespace: shop, permissions: [xray], roleName: shop-web}]}]
    impact: [outage, outage]
  - fields: ["serviceAccounts[].permissionsBoundary", "serviceAccounts[].tags", "serviceAccounts[].sessionTags"]
    given: *equipped
    values: [{serviceAccounts: [{name: web, namespace: shop, permissions: [xray], permissionsBoundary: "arn:aws:iam::123456789012:policy/boundary", tags: {team: shop}, sessionTags: false}]}]
    impact: [outage, none]
  - fields: ["serviceAccounts[].targetRole"]
    given: *equipped
    values: [{serviceAccounts: [{name: web, namespace: shop, permissions: [xray], targetRole: "arn:aws:iam::210987654321:role/vault"}]}]
    impact: [outage, refused]
  # Running pods keep the old mechanism, which the role no longer trusts.
  - fields: ["serviceAccounts[].identity"]
    given: *equipped
    values: [{serviceAccounts: [{name: web, namespace: shop, permissions: [xray], identity: irsa}]}]
    impact: [outage, outage]
  # The namespace outlives the service account, since a release is in it.
  - fields: ["serviceAccounts[].create", "serviceAccounts[].labels", "serviceAccounts[].annotations"]
    given: *equipped
    values:
      - {serviceAccounts: [{name: web, namespace: shop, permissions: [xray], create: true}]}
      - {serviceAccounts: [{name: web, namespace: shop, permissions: [xray], create: true, labels: {team: shop}, annotations: {owner: shop}}]}
    impact: [none, none, outage]

  # Helm releases
  - fields: [helm.repository]
    given: *equipped
    values: [{helm: {repository: "https://mirror.example.com"}}]
    impact: [restart, restart]
  - fields: [helm.releases.*.repository, helm.releases.*.timeoutSeconds]
    given: *equipped
    values: [{helm: {releases: {shop: {timeoutSeconds: 900}}}}, {helm: {releases: {shop: {repository: "https://mirror.example.com"}}}}]
    impact: [none, restart, restart]
  - fields: [helm.releases.*.chart]
    given: *equipped
    values: [{helm: {releases: {shop: {chart: store}}}}]
    impact: [data-loss, data-loss]
  - fields: [helm.releases.*.version]
    given: *equipped
    values: [{helm: {releases: {shop: {version: 1.1.0}}}}]
    impact: [restart, restart]
  - fields: [helm.releases.*.namespace]
    given: *equipped
    values: [{helm: {releases: {shop: {namespace: store}}}}]
    impact: [data-loss, data-loss]
  - fields: [helm.releases.*.dependsOn]
    given: *equipped
    values: [{helm: {releases: {base: {version: 1.0.0}, shop: {dependsOn: [base]}}}}]
    impact: [none, data-loss]
  - fields: [helm.releases.*.valuesFiles]
    given: *equipped
    values: [{helm: {releases: {shop: {valuesFiles: [SWEEP_FILES/values.yaml]}}}}]
    impact: [restart, restart]
  - fields: [helm.releases.*.ports]
    given: *equipped
    values: [{helm: {releases: {shop: {ports: [15017]}}}}]
    impact: [none, outage]
  - fields: [addons.*.secrets]
    values: [{addons: {external-secrets: {}}}, {addons: {external-secrets: {secrets: [shop/*]}}}]
    impact: [none, outage, data-loss]
  - fields: [addons.*.bucket]
    values: [{addons: {velero: {bucket: backups}}}, {addons: {velero: {bucket: other-backups}}}]
    impact: [none, outage, data-loss]
  - fields: [helm.releases.*.values]
    given: *equipped
    values: [{helm: {releases: {shop: {values: {colour: red}}}}}, {helm: {releases: {shop: {values: {colour: blue}}}}}]
    impact: [restart, restart, restart]
  - fields: [helm.releases.*.secretValues.*.env, helm.releases.*.secretValues.*.ssmParameter]
    given: *equipped
    values:
      - {helm: {releases: {shop: {secretValues: {token: {env: SWEEP_TOKEN}}}}}}
      - {helm: {releases: {shop: {secretValues: {token: {ssmParameter: /shop/token}}}}}}
    impact: [restart, restart, restart]
  - fields: [helm.releases.*.secretValues.*.awsSecret, helm.releases.*.secretValues.*.key]
    given: *equipped
    values:
      - {helm: {releases: {shop: {secretValues: {password: {awsSecret: shop/database}}}}}}
      - {helm: {releases: {shop: {secretValues: {password: {awsSecret: shop/database, key: password}}}}}}
    impact: [restart, restart, restart]

  # Karpenter, Fargate, and what else EKS runs
  - fields: [pools.*.karpenter.nodePool]
    given: &services
      pools: {burst: {karpenter: true}}
      fargate: {jobs: {selectors: [{namespace: jobs}]}}
      eks:
        identityProvider: {name: staff, issuer: "https://id.example.com", clientId: kubernetes}
        hybridNodes: {nodeRanges: [10.80.0.0/16]}
        capabilities:
          aws: {type: ack, policies: ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"]}
          cd: {type: argocd, argocd: {identityCenter: "arn:aws:sso:::instance/ssoins-0123456789abcdef"}}
    values: [{pools: {burst: {karpenter: {nodePool: {template: {spec: {expireAfter: 48h}}}}}}}]
    impact: [restart, restart]
  - fields: [pools.*.karpenter.nodeClass]
    given: *services
    values: [{pools: {burst: {karpenter: {nodeClass: {instanceStorePolicy: RAID0}}}}}]
    impact: [restart, restart]
  - fields: [addons.*.nodePolicies]
    given: *services
    values: [{addons: {karpenter: {nodePolicies: ["arn:aws:iam::123456789012:policy/assets"]}}}]
    impact: [none, outage]
  # EKS cannot update a profile, and deleting one stops its pods.
  - fields: ["fargate.*.selectors[].namespace", "fargate.*.selectors[].labels"]
    given: *services
    values: [{fargate: {jobs: {selectors: [{namespace: batch}]}}}, {fargate: {jobs: {selectors: [{namespace: jobs, labels: {tier: batch}}]}}}]
    impact: [outage, outage, outage]
  - fields: [fargate.*.role]
    given: *services
    values: [{fargate: {jobs: {role: "arn:aws:iam::123456789012:role/own-fargate"}}}]
    impact: [outage, outage]
  - fields: [fargate.*.subnets]
    given: *existing
    values:
      - {fargate: {jobs: {selectors: [{namespace: jobs}]}}}
      - {fargate: {jobs: {selectors: [{namespace: jobs}], subnets: [subnet-0a000000000000001]}}}
    impact: [none, outage, outage]
  - fields: [fargate.*.tags]
    given: *services
    values: [{fargate: {jobs: {tags: {team: shop}}}}, {fargate: {jobs: {tags: {team: data}}}}]
    impact: [none, none, none]
  - fields: [eks.identityProvider.usernameClaim, eks.identityProvider.usernamePrefix, eks.identityProvider.groupsClaim, eks.identityProvider.groupsPrefix, eks.identityProvider.requiredClaims]
    given: *services
    values:
      - {eks: {identityProvider: {usernameClaim: email, usernamePrefix: "staff:"}}}
      - {eks: {identityProvider: {groupsClaim: teams, groupsPrefix: "staff:", requiredClaims: {hd: example.com}}}}
    impact: [none, none, none]
  - fields: [eks.hybridNodes.role]
    given: *services
    values: [{eks: {hybridNodes: {role: "arn:aws:iam::123456789012:role/own-hybrid"}}}]
    impact: [outage, outage]
  - fields: [eks.capabilities.*.policies]
    given: *services
    values: [{eks: {capabilities: {aws: {policies: ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess", "arn:aws:iam::123456789012:policy/assets"]}}}}]
    impact: [none, outage]
  - fields: ["eks.capabilities.*.statements[].description", "eks.capabilities.*.statements[].effect", "eks.capabilities.*.statements[].actions", "eks.capabilities.*.statements[].exceptActions", "eks.capabilities.*.statements[].resources", "eks.capabilities.*.statements[].exceptResources", "eks.capabilities.*.statements[].conditions"]
    given: *services
    values: [{eks: {capabilities: {aws: {statements: *reads}}}}, {eks: {capabilities: {aws: {statements: *confines}}}}]
    impact: [none, outage, outage]
  - fields: [eks.capabilities.*.role]
    given: *services
    values: [{eks: {capabilities: {cd: {role: "arn:aws:iam::123456789012:role/own-capability"}}}}]
    impact: [none, none]
  - fields: [eks.capabilities.*.accessPolicies, eks.capabilities.*.tags]
    given: *services
    values: [{eks: {capabilities: {aws: {accessPolicies: [AmazonEKSAdminViewPolicy], tags: {team: shop}}}}}]
    impact: [none, none]
  - fields: [eks.capabilities.*.argocd.admins, eks.capabilities.*.argocd.editors, eks.capabilities.*.argocd.viewers]
    given: *services
    values:
      - {eks: {capabilities: {cd: {argocd: {admins: [group/1111], editors: [group/2222]}}}}}
      - {eks: {capabilities: {cd: {argocd: {viewers: [user/3333]}}}}}
    impact: [none, none, none]
  - fields: [eks.capabilities.*.argocd.endpoints]
    given: *services
    values:
      - {eks: {capabilities: {cd: {argocd: {endpoints: [vpce-0a000000000000001]}}}}}
      - {eks: {capabilities: {cd: {argocd: {endpoints: [vpce-0a000000000000002]}}}}}
    impact: [none, none, refused]
  # Each of these replaces the capability.
  - fields: [eks.capabilities.*.argocd.namespace, eks.capabilities.*.argocd.identityCenter, eks.capabilities.*.argocd.identityCenterRegion]
    given: *services
    values:
      - {eks: {capabilities: {cd: {argocd: {namespace: gitops}}}}}
      - {eks: {capabilities: {cd: {argocd: {identityCenter: "arn:aws:sso:::instance/ssoins-fedcba9876543210", identityCenterRegion: eu-west-2}}}}}
    impact: [outage, outage, outage]
