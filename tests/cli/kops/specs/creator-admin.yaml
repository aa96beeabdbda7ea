# The fields that the other specs exclude, since they name admins.
apiVersion: terrakeel/v1
name: solo
platform: kops
region: eu-west-1
kubernetes: 1.36.4

kops:
  creatorAdmin: true
terraform: {files: []}
manifests: []
namespaces: {shop: {labels: {team: shop}}}
helm:
  repository: https://charts.example.com
  releases:
    base: {version: 1.0.0}
    shop: {version: 1.0.0, dependsOn: [base], valuesFiles: []}
