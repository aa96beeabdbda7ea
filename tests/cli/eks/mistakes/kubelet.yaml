pools:
  a:
    machineTypes: [m6i.xlarge, m6i.large]
    kubelet:
      kubeReserved:
        cpu: 1500m #! error invalid-value: `m6i.large` has 2
      systemReserved:
        cpu: 1
        memory: 8Gi #! error invalid-value: `m6i.large` has 8
      maxParallelImagePulls: 5
---
pools:
  a:
    os: bottlerocket
    kubelet:
      imageGCHighThresholdPercent: "90"
      evictionHard: {memory.available: 5%} #! warning conflicting-fields: `nodefs.available`
