# A small cluster to learn on: one control plane and two spot workers, which Ansible reaches through a jump host.
apiVersion: terrakeel/v1
name: study
platform: gce
region: asia-northeast1
kubernetes: 1.36.4

gce:
  project: example-project
  ssh: bastion

network:
  cidr: 10.240.0.0/16
  zones: [asia-northeast1-a]
  cni: calico

api:
  allow: [203.0.113.0/24] # your office or VPN

ssh:
  allow: [203.0.113.0/24]

controlPlane:
  count: 1
  machineTypes: [e2-medium]

pools:
  workers:
    machineTypes: [e2-small]
    size: 2
    spot: true
