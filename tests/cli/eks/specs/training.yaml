apiVersion: terrakeel/v1
name: training
platform: eks
region: eu-west-1
kubernetes: "1.35"
network:
  zones: [eu-west-1a, eu-west-1b]
  podCidr: 100.64.0.0/16
  prefixDelegation: true
pools:
  system: {}
  block:
    machineTypes: [p4d.24xlarge]
    zones: [eu-west-1a]
    efa: true
    capacityBlock: cr-01
    volumes:
      /dev/xvdf: {size: 500, type: gp3, iops: 4000, throughput: 1000}
  grouped: {managed: false, machineTypes: [g6e.8xlarge], zones: [eu-west-1a], efa: true}
  reserved:
    karpenter: true
    machineTypes: [p4d.24xlarge]
    zones: [eu-west-1a]
    efa: true
    capacityReservation: cr-02
    placementGroup: reserved
    volumes:
      /dev/xvdf: {size: 500}
access:
  - {principal: "arn:aws:iam::123456789012:role/admin", role: admin}
