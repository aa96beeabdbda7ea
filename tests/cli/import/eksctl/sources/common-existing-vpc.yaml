apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: shop, region: eu-west-1, version: "1.36"}
vpc:
  id: vpc-0a
  subnets:
    public:
      eu-west-1a: {id: subnet-1a}
      eu-west-1b: {id: subnet-1b}
    private:
      one: {id: subnet-2a}
      two: {id: subnet-2b, az: eu-west-1b}
managedNodeGroups:
  - {name: system, privateNetworking: true, subnets: [one, subnet-2b], ssh: {allow: true}}
nodeGroups:
  - name: web
    instanceType: m6i.large
    amiFamily: AmazonLinux2023
    ami: ami-0123456789abcdef0
    minSize: 1
    desiredCapacity: 2
    maxSize: 3
    volumeSize: 50
    volumeType: gp2
    volumeEncrypted: true
    privateNetworking: true
    labels: {role: web}
    tags: {role: web}
    taints: {web: "true:PreferNoSchedule"}
    kubeletExtraConfig: {kubeReserved: {cpu: 300m}}
    asgSuspendProcesses: [AZRebalance]
    preBootstrapCommands: [dnf install -y htop]
    ssh: {allow: true, publicKeyName: operations, enableSsm: true}
    iam:
      attachPolicyARNs: ["arn:aws:iam::123456789012:policy/assets"]
      withAddonPolicies: {autoScaler: true}
  - name: burst
    privateNetworking: true
    availabilityZones: [eu-west-1b]
    ssh: {publicKeyPath: /keys/shop.pub}
    instancesDistribution:
      instanceTypes: [m6i.large, m6a.large]
      maxPrice: 0.05
      onDemandBaseCapacity: 1
      onDemandPercentageAboveBaseCapacity: 25
      spotAllocationStrategy: lowest-price
      spotInstancePools: 2
