# Three machines on one link, such as Raspberry Pis: one control plane and two workers.
apiVersion: terrakeel/v1
name: trio
platform: hosts
kubernetes: 1.36.4

ssh:
  user: ops

network:
  cni: bridge

controlPlane:
  hosts: {cp1: 192.168.10.11}

pools:
  workers:
    hosts: {w1: 192.168.10.21, w2: 192.168.10.22}
