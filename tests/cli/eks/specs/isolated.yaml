# Auto Mode, Fargate and pools side by side, in subnets that are found and not described.
apiVersion: terrakeel/v1
name: isolated
platform: eks
region: us-east-1
kubernetes: "1.36"

network:
  subnets:
    - {id: subnet-01, type: private}
    - {id: subnet-02, type: private}
    - {cidr: 10.0.64.0/19, type: private}
  isolated: true
  endpoints: [dynamodb, kms]

api: {public: false, tunnel: true}

eks:
  authentication: both
  subnets: [subnet-01, 10.0.64.0/19]
  autoMode: {pools: [system], role: "arn:aws:iam::123456789012:role/auto"}
  zonalShift: true
  tier: 2xl
  identityProvider:
    name: staff
    issuer: https://id.example.com/staff
    clientId: kubernetes
    usernameClaim: email
    usernamePrefix: "staff:"
    groupsClaim: teams
    groupsPrefix: "staff:"
    requiredClaims: {hd: example.com}
  hybridNodes: {nodeRanges: [10.80.0.0/16], role: "arn:aws:iam::123456789012:role/anywhere"}
  policies: [arn:aws:iam::aws:policy/AmazonEKSVPCResourceController]
  capabilities:
    aws:
      type: ack
      policies: [arn:aws:iam::aws:policy/AmazonS3FullAccess]
      statements: &statements
        - {description: Reads all but secrets, actions: ["s3:Get*"], exceptResources: ["arn:aws:s3:::secrets/*"]}
        - description: Keeps to the region
          effect: deny
          exceptActions: ["iam:*"]
          resources: ["*"]
          conditions: {StringNotEquals: {aws:RequestedRegion: [us-east-1]}, Bool: {aws:ViaAWSService: false}}
      tags: {team: platform}
    kro: {type: kro, role: "arn:aws:iam::123456789012:role/kro", accessPolicies: [AmazonEKSClusterAdminPolicy]}
    cd:
      type: argocd
      argocd:
        namespace: gitops
        identityCenter: arn:aws:sso:::instance/ssoins-0123456789abcdef
        identityCenterRegion: us-east-2
        endpoints: [vpce-01]
        admins: [group/0123-4567, user/89ab-cdef]
        editors: [group/1111]
        viewers: [group/2222]

fargate:
  jobs:
    selectors: [{namespace: "jobs-*"}, {namespace: shop, labels: {tier: "batch?"}}]
    tags: {team: data}
  own: {selectors: [{namespace: own}], subnets: [subnet-02], role: "arn:aws:iam::123456789012:role/teams/pods"}

pools:
  managed:
    subnets: [subnet-01]
    release: 1.36.0-20261201
    maxUnavailable: 25%
    repair:
      maxUnhealthy: 20%
      maxParallel: 2
      rules: [{condition: NetworkingReady, reason: InterfaceNotUp, afterMinutes: 15, action: reboot}]
    scalingGroup: {tags: {k8s.io/cluster-autoscaler/node-template/label/a: b}}
    permissions: [ssm, cert-manager, cluster-autoscaler]
    statements: *statements
    sshKeyFile: ~/.ssh/absent.pub
    disk: {key: alias/nodes}
    osConfig: {instance: {localStorage: {strategy: RAID0}}}
  own:
    managed: false
    os: bottlerocket
    size: {min: 0, max: 3}
    spot: {strategy: lowest-price, pools: 3}
    scalingGroup: {suspend: [AZRebalance, ScheduledActions], metrics: [GroupMaxSize, GroupMinSize]}
    disk: {key: "arn:aws:kms:us-east-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab"}
    osConfig: {motd: Hello, host-containers: {admin: {enabled: true}}, kubernetes: {log-level: 4}}

addons:
  vpc-cni:
    onConflict: preserve
    tags: {team: network}
    permissions: [cloudwatch]
    statements: *statements

serviceAccounts:
  - name: backup
    namespace: tools
    create: true
    labels: {team: data}
    annotations: {example.com/owner: The data team}
    roleName: backup
    tags: {team: data}
    permissionsBoundary: arn:aws:iam::123456789012:policy/boundary
    targetRole: arn:aws:iam::210987654321:role/vault
    sessionTags: false
    permissions: [ecr-push, efs-csi, fsx-csi]
    statements: *statements
  - {name: run, namespace: jobs-1, permissions: [xray]}

access:
  - {principal: "arn:aws:iam::123456789012:role/admin", role: admin}
  - {principal: "arn:aws:iam::123456789012:role/teams/nodes", nodes: true}
  - principal: arn:aws:iam::123456789012:role/audit
    role: view
    policies: [AmazonEKSAdminViewPolicy]
    namespaces: [shop, "dev-*"]
