# An IPv6 cluster. A small pool runs Karpenter, which makes the other nodes as pods need them.
apiVersion: terrakeel/v1
name: elastic
platform: eks
region: eu-west-1
kubernetes: "1.36"

network:
  zones: [euw1-az1, euw1-az2]
  ipv6: pods

pools:
  system:
    machineTypes: [m7g.medium]
    taints: [{key: CriticalAddonsOnly, effect: NoSchedule}]
    repair: true
  apps:
    karpenter:
      nodePool: {limits: {cpu: 200}}
    spot: true

access:
  - {principal: "arn:aws:iam::123456789012:role/platform-admin", role: admin}
