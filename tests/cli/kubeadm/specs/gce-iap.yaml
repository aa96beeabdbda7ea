apiVersion: terrakeel/v1
name: proxied
platform: gce
region: europe-west1
kubernetes: 1.36.4
gce: {project: my-project, ssh: iap}
network: {cni: bridge}
terraform: {files: []}
