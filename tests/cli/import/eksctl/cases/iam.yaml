about: rows of aws-auth
source:
  iamIdentityMappings:
    - {arn: "arn:aws:iam::123456789012:role/ops", username: ops, groups: ["system:masters", oncall]}
    - {arn: "arn:aws:iam::123456789012:role/karpenter", username: "system:node:{{EC2PrivateDNSName}}", groups: ["system:bootstrappers", "system:nodes"]}
    - {account: "123456789012"}
    - {arn: "arn:aws:iam::123456789012:group/all", groups: [viewers]}
spec:
  access:
    - {principal: "arn:aws:iam::123456789012:role/ops", role: admin, username: ops, groups: [oncall]}
    - {principal: "arn:aws:iam::123456789012:role/karpenter", nodes: true}
dropped: ["iamIdentityMappings[2]", "iamIdentityMappings[3]"]
---
about: access that was for some namespaces never becomes the whole cluster's
source:
  accessConfig:
    authenticationMode: API
    accessEntries:
      - principalARN: arn:aws:iam::123456789012:role/a
        accessPolicies:
          - {policyARN: "arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy", accessScope: {type: namespace, namespaces: [shop]}}
          - {policyARN: "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy", accessScope: {type: cluster}}
      - principalARN: arn:aws:iam::123456789012:role/b
        accessPolicies:
          - {policyARN: "arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy", accessScope: {type: namespace, namespaces: [No Good]}}
      - principalARN: arn:aws:iam::123456789012:role/c
        accessPolicies:
          - {policyARN: "arn:aws:eks::aws:cluster-access-policy/AmazonEKSAdminPolicy", accessScope: {type: cluster}}
spec:
  access: [{role: edit, namespaces: [shop]}, {role: null, policies: [AmazonEKSAdminPolicy]}]
dropped: ["accessConfig.accessEntries[0].accessPolicies[1]", "accessConfig.accessEntries[1]"]
---
about: a policy keeps its denials, conditions and variables
source:
  iam:
    withOIDC: true
    serviceAccounts:
      - metadata: {name: web}
        roleOnly: true
        attachPolicy:
          Statement:
            - {Sid: Own, Effect: Allow, Action: "s3:*", Resource: "arn:aws:s3:::b/${aws:username}/*"}
            - {Effect: Deny, NotAction: ["s3:Get*"], Resource: "*", Condition: {Bool: {"aws:SecureTransport": "false"}}}
spec:
  eks: {identity: irsa}
  serviceAccounts:
    - namespace: default
      create: false
      statements:
        - {description: Own, actions: ["s3:*"], resources: ["arn:aws:s3:::b/${aws:username}/*"]}
        - {effect: deny, exceptActions: ["s3:Get*"], conditions: {Bool: {"aws:SecureTransport": "false"}}}
---
about: a role is never left with its grants but without a denial
source:
  iam:
    serviceAccounts:
      - metadata: {name: web}
        attachPolicy:
          Statement:
            - {Effect: Allow, Action: "s3:*", Resource: "*"}
            - {Effect: Deny, Action: "s3:*", Resource: secrets}
spec: {serviceAccounts: null}
dropped: [iam]
---
about: an add-on's service account gives its permissions to the add-on
source:
  managedNodeGroups: [{name: a}]
  iam:
    withOIDC: true
    serviceAccounts:
      - metadata: {name: ebs-csi-controller-sa, namespace: kube-system}
        roleName: ebs
        roleOnly: true
        wellKnownPolicies: {ebsCSIController: true}
        attachPolicyARNs: ["arn:aws:iam::123456789012:policy/keys"]
    podIdentityAssociations:
      - {namespace: shop, serviceAccountName: web, wellKnownPolicies: {certManager: true}}
  addons: [{name: aws-ebs-csi-driver, serviceAccountRoleARN: "arn:aws:iam::123456789012:role/ebs"}]
spec:
  addons: {ebs-csi: {role: null, permissions: null, policies: ["arn:aws:iam::123456789012:policy/keys"]}}
  serviceAccounts: [{name: web, identity: podIdentity, permissions: [cert-manager]}]
changed: ["iam.serviceAccounts[0].roleName", "addons[0].serviceAccountRoleARN"]
---
about: one boundary is for every role
source:
  iam: {serviceRolePermissionsBoundary: "arn:aws:iam::123456789012:policy/one"}
  nodeGroups: [{name: a, iam: {instanceRolePermissionsBoundary: "arn:aws:iam::123456789012:policy/two"}}]
spec:
  aws: {permissionsBoundary: "arn:aws:iam::123456789012:policy/one"}
changed: [iam]
dropped: ["nodeGroups[0].iam"]
---
about: a grant is never left without a restriction that CloudFormation works out, or a misspelt one
source:
  iam:
    withOIDC: true
    serviceAccounts:
      - metadata: {name: web}
        attachPolicy:
          Statement:
            - {Effect: Allow, Action: "sqs:*", Resource: "*"}
            - {Effect: Allow, Action: "s3:*", Resource: "*", Condition: {StringEquals: {"aws:SourceVpc": {Ref: VPC}}}}
            - {Effect: Allow, Action: "s3:*", NotResource: ["arn:aws:s3:::a", {"Fn::Sub": "arn:aws:s3:::secret"}]}
            - {Effect: Allow, Action: "s3:*", Resource: "*", condition: {Bool: {"aws:SecureTransport": "true"}}}
spec:
  serviceAccounts: [{statements: [{actions: ["sqs:*"]}]}]
dropped:
  - iam.serviceAccounts[0].attachPolicy.Statement[1]
  - iam.serviceAccounts[0].attachPolicy.Statement[2]
  - iam.serviceAccounts[0].attachPolicy.Statement[3]
