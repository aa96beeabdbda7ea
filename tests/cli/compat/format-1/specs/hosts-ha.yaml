# Five machines that you already have. Any one control plane may lose power: another then takes the virtual IP.
apiVersion: terrakeel/v1
name: shelf
platform: hosts
kubernetes: 1.36.4

ssh:
  user: ops

network:
  cni: bridge # plain routes, for hosts on one link

api:
  virtualIP: 192.168.10.10

controlPlane:
  hosts:
    cp1: 192.168.10.11
    cp2: 192.168.10.12
    cp3: 192.168.10.13

pools:
  workers:
    hosts:
      w1: 192.168.10.21
      w2: 192.168.10.22
    labels: {disk: ssd}
