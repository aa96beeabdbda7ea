apiVersion: terrakeel/v1
name: balanced
platform: hosts
kubernetes: 1.37.1
network: {cni: none}
api: {loadBalancer: "api.example.com:443", publicAddress: 198.51.100.7}
controlPlane:
  hosts: {cp1: 192.0.2.11, cp2: 192.0.2.12, cp3: 192.0.2.13}
audit:
  waive: [{code: open-to-world, address: module.legacy, reason: It is being retired}]
terraform: {files: []}
manifests: []
namespaces: {shop: {labels: {team: shop}}}
helm:
  repository: https://charts.example.com
  releases:
    base: {version: 1.0.0}
    shop: {version: 1.0.0, dependsOn: [base], valuesFiles: []}
