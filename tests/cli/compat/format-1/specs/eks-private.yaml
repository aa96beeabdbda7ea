# No way to the internet, and no nodes to look after: pods run on Fargate and reach AWS through endpoints.
# Run terrakeel from inside the VPC, or from a network that is connected to it.
apiVersion: terrakeel/v1
name: private
platform: eks
region: eu-west-1
kubernetes: "1.36"

network:
  zones: [euw1-az1, euw1-az2]
  isolated: true
  endpoints: [secretsmanager]

api: {public: false, allow: [10.0.0.0/8]}

fargate:
  system:
    selectors: [{namespace: kube-system}]
  apps:
    selectors: [{namespace: "shop*"}]

serviceAccounts:
  - name: web
    namespace: shop
    statements:
      - description: Reads the shop's secrets
        actions: [secretsmanager:GetSecretValue]
        resources: ["*"]
        conditions: {StringEquals: {aws:ResourceTag/team: shop}}

access:
  - {principal: "arn:aws:iam::123456789012:role/platform-admin", role: admin}
