apiVersion: terrakeel/v1
name: proxied
platform: gce
region: europe-west1
kubernetes: 1.36.4
gce: {project: my-project, ssh: iap}
network: {cni: bridge}
terraform: {files: []}
manifests: []
namespaces: {shop: {labels: {team: shop}}}
helm:
  repository: https://charts.example.com
  releases:
    base: {version: 1.0.0}
    shop: {version: 1.0.0, dependsOn: [base], valuesFiles: []}
