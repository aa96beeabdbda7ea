# With common-existing-vpc.yaml, every field that 3% of public files have.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: shop, region: eu-west-1, version: "1.36", tags: {team: shop}}
availabilityZones: [eu-west-1a, eu-west-1b]
vpc:
  cidr: 10.1.0.0/16
  autoAllocateIPv6: true
  nat: {gateway: HighlyAvailable}
  clusterEndpoints: {publicAccess: true, privateAccess: true}
  publicAccessCIDRs: [203.0.113.0/24]
cloudWatch:
  clusterLogging: {enableTypes: [audit]}
autoModeConfig: {enabled: true}
accessConfig: {authenticationMode: API_AND_CONFIG_MAP}
iamIdentityMappings:
  - {arn: "arn:aws:iam::123456789012:role/ops", username: ops, groups: ["system:masters"], noDuplicateARNs: true}
iam:
  withOIDC: true
  serviceRoleARN: arn:aws:iam::123456789012:role/eks
  serviceAccounts:
    - metadata: {name: web, namespace: shop}
      attachPolicyARNs: ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"]
      wellKnownPolicies: {externalDNS: true}
      attachPolicy:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: ["sqs:SendMessage"], Resource: "*"}]
  podIdentityAssociations:
    - {namespace: shop, serviceAccountName: jobs, roleARN: "arn:aws:iam::123456789012:role/jobs"}
fargateProfiles:
  - name: batch
    selectors: [{namespace: batch, labels: {size: small}}]
addonsConfig: {autoApplyPodIdentityAssociations: true}
addons:
  - name: vpc-cni
    version: v1.20.0-eksbuild.1
    resolveConflicts: preserve
    configurationValues: '{"env": {"ENABLE_PREFIX_DELEGATION": "true"}}'
    attachPolicyARNs: ["arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"]
  - name: aws-ebs-csi-driver
    wellKnownPolicies: {ebsCSIController: true}
managedNodeGroups:
  - name: system
    instanceType: m6i.large
    amiFamily: AmazonLinux2023
    releaseVersion: 1.36.1-20260801
    minSize: 2
    desiredCapacity: 3
    maxSize: 4
    volumeSize: 50
    volumeType: gp3
    privateNetworking: true
    availabilityZones: [eu-west-1a]
    disableIMDSv1: true
    updateConfig: {maxUnavailable: 2}
    labels: {role: system}
    tags: {role: system}
    ssh: {allow: true, publicKeyPath: ~/.ssh/shop.pub, enableSsm: true}
    iam:
      attachPolicyARNs: ["arn:aws:iam::123456789012:policy/assets"]
      withAddonPolicies: {cloudWatch: true}
  - name: burst
    instanceTypes: [m6i.large, m6a.large]
    spot: true
    privateNetworking: true
    amiFamily: AmazonLinux2023
    ami: ami-0123456789abcdef0
    ssh: {publicKeyName: operations}
    taints: [{key: burst, value: "true", effect: NoSchedule}]
    overrideBootstrapCommand: |
      apiVersion: node.eks.aws/v1alpha1
      kind: NodeConfig
      spec:
        instance: {localStorage: {strategy: RAID0}}
