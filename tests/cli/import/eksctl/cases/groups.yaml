about: a group's defaults are written out
source:
  nodeGroups: [{name: a}]
  managedNodeGroups: [{name: b}]
spec:
  firewall: [{from: controlPlane, to: nodes, ports: [1025-65535]}]
  pools:
    a: {managed: false}
    b:
      managed: null
      machineTypes: [m5.large]
      size: 2
      subnets: public
      disk: {size: 80}
      permissions: [ssm]
      metadataHopLimit: 2
      labels: {alpha.eksctl.io/nodegroup-name: b}
---
about: sizes
source:
  managedNodeGroups:
    - {name: a, desiredCapacity: 3}
    - {name: b, desiredCapacity: 3, maxSize: 10}
    - {name: c, minSize: 1, desiredCapacity: 3}
    - {name: d, maxSize: 5}
    - {name: e, desiredCapacity: 0}
    - {name: f, desiredCapacity: 9, minSize: 1, maxSize: 5}
spec:
  pools:
    a: {size: 3}
    b: {size: {min: 3, desired: 3, max: 10}}
    c: {size: {min: 1, desired: 3, max: 3}}
    d: {size: {min: 2, desired: null, max: 5}}
    e: {size: {min: 0, desired: 0, max: 1}}
dropped: ["managedNodeGroups[5].desiredCapacity", "managedNodeGroups[5].minSize", "managedNodeGroups[5].maxSize"]
---
about: a cluster whose groups all start empty gets a node for CoreDNS
source:
  nodeGroups: [{name: a, minSize: 0, maxSize: 4}, {name: b, desiredCapacity: 0}]
spec:
  pools: {a: {size: {min: 0, desired: 1, max: 4}}, b: {size: 0}}
changed: ["nodeGroups[0].minSize"]
---
about: a distribution buys spot only when it gives a percentage, and then at the lowest price
source:
  nodeGroups:
    - {name: a, instancesDistribution: {instanceTypes: [m5.large], maxPrice: 0.1}}
    - {name: b, instanceType: mixed, instancesDistribution: {instanceTypes: [m5.large], onDemandPercentageAboveBaseCapacity: 20}}
spec:
  pools:
    a: {spot: null}
    b: {machineTypes: [m5.large], spot: {strategy: lowest-price, onDemandPercent: 20}}
---
about: a selector is answered from the common families, or dropped
source:
  managedNodeGroups:
    - {name: a, instanceSelector: {vCPUs: 2, memory: 4GiB, cpuArchitecture: arm64}}
    - {name: b, instanceSelector: {gpus: 1}}
spec:
  pools: {a: {machineTypes: [c7g.large, c6g.large, t4g.medium]}, b: {machineTypes: [m5.large]}}
changed: ["managedNodeGroups[0].instanceSelector"]
dropped: ["managedNodeGroups[1].instanceSelector"]
---
about: taints as a map or a list, and a label that a node may not have
source:
  nodeGroups:
    - {name: a, labels: {node-role.kubernetes.io/worker: "", role: web}}
    - {name: b, taints: {gpu: "true:NoSchedule", spot: ":NoExecute", odd: Sometimes}}
    - {name: c, taints: [{key: gpu, effect: NoSchedule}]}
spec:
  pools:
    a: {labels: {role: web}}
    b: {taints: [{key: gpu, value: "true", effect: NoSchedule}, {key: spot, value: null, effect: NoExecute}]}
    c: {taints: [{key: gpu, effect: NoSchedule}]}
dropped: ["nodeGroups[0].labels[\"node-role.kubernetes.io/worker\"]", "nodeGroups[1].taints.odd"]
---
about: a key opens SSH unless it is told not to, as widely as eksctl does
source:
  nodeGroups:
    - {name: a, ssh: {publicKeyName: ops, allow: false}}
    - {name: b, ssh: {publicKeyName: ops}}
    - {name: c, ssh: {allow: true}, privateNetworking: true}
spec:
  pools: {a: {sshKey: ops}, b: {sshKey: ops}, c: {sshKeyFile: ~/.ssh/id_rsa.pub}}
  firewall: [{from: controlPlane}, {from: 0.0.0.0/0, to: nodes, ports: [22]}, {from: vpc}]
changed: ["nodeGroups[1].ssh.publicKeyName", "nodeGroups[2].ssh.allow"]
---
about: a list of policies replaces the defaults, and withAddonPolicies adds to it
source:
  nodeGroups:
    - name: a
      disablePodIMDS: true
      iam:
        attachPolicyARNs: ["arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy", "arn:aws:iam::123456789012:policy/own"]
        withAddonPolicies: {albIngress: true, awsLoadBalancerController: true, ebs: false, appMesh: true}
    - name: b
      iam: {instanceProfileARN: "arn:aws:iam::123456789012:instance-profile/b", withAddonPolicies: {ebs: true}}
spec:
  pools:
    a:
      policies: ["arn:aws:iam::123456789012:policy/own"]
      permissions: [aws-load-balancer-controller]
      statements: [{resources: ["*"]}]
      metadataHopLimit: null
    b: {instanceProfile: "arn:aws:iam::123456789012:instance-profile/b", permissions: null}
---
about: Amazon Linux 2 becomes AL2023, and what relied on it is dropped
source:
  nodeGroups:
    - name: a
      amiFamily: AmazonLinux2
      ami: auto
      preBootstrapCommands: [amazon-linux-extras install epel, "cd /opt && ls", "true"]
      overrideBootstrapCommand: /etc/eks/bootstrap.sh shop
    - {name: b, amiFamily: Ubuntu2204, preBootstrapCommands: [apt-get update]}
spec:
  pools:
    a: {startup: [set +euo pipefail, "(\ncd /opt && ls\n)", "true"]}
    b: {startup: null}
changed: ["nodeGroups[0].amiFamily"]
dropped: ["nodeGroups[0].preBootstrapCommands[0]", "nodeGroups[0].overrideBootstrapCommand", "nodeGroups[1].amiFamily", "nodeGroups[1].preBootstrapCommands"]
---
about: a NodeConfig keeps all but the old cluster's details
source:
  managedNodeGroups:
    - name: a
      overrideBootstrapCommand: |
        apiVersion: node.eks.aws/v1alpha1
        kind: NodeConfig
        spec: {cluster: {name: shop}, instance: {localStorage: {strategy: RAID0}}}
spec:
  pools: {a: {osConfig: {cluster: null, instance: {localStorage: {strategy: RAID0}}}}}
changed: ["managedNodeGroups[0].overrideBootstrapCommand"]
---
about: Bottlerocket gets its admin container with SSH, and loses only the kubelet settings that it lacks
source:
  nodeGroups:
    - name: a
      amiFamily: bottlerocket
      ssh: {publicKeyName: ops}
      bottlerocket: {settings: {motd: Hello}}
      kubeletExtraConfig: {maxPods: 50, featureGates: {A: true}}
spec:
  pools:
    a: {os: bottlerocket, osConfig: {motd: Hello, host-containers: {admin: {enabled: true}}}, kubelet: {maxPods: 50}}
dropped: ["nodeGroups[0].kubeletExtraConfig.featureGates"]
---
about: adapters, placement, reserved capacity and additional volumes
source:
  availabilityZones: [eu-west-1a, eu-west-1b]
  managedNodeGroups:
    - name: a
      instanceType: p5.48xlarge
      privateNetworking: true
      availabilityZones: [eu-west-1a]
      efaEnabled: true
      instanceMarketOptions: {marketType: capacity-block}
      capacityReservation: {capacityReservationTarget: {capacityReservationID: cr-01}}
      additionalVolumes:
        - {volumeName: /dev/sdf, volumeSize: 500, volumeType: io2, volumeIOPS: 4000}
        - {volumeName: /dev/sdg}
    - name: b
      instanceType: p5.48xlarge
      availabilityZones: [eu-west-1a]
      placement: {groupName: theirs}
      capacityReservation: {capacityReservationTarget: {capacityReservationID: cr-02}}
spec:
  pools:
    a:
      efa: true
      capacityBlock: cr-01
      volumes: {/dev/sdf: {size: 500, type: io2, iops: 4000}, /dev/sdg: {size: 80}}
    b: {placementGroup: theirs, capacityReservation: cr-02}
