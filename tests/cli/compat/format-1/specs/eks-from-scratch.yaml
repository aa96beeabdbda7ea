# Starts from an empty account: terrakeel makes the state bucket, the VPC and one small pool.
apiVersion: terrakeel/v1
name: alpha
platform: eks
region: ap-northeast-2
kubernetes: "1.36"

state:
  bucket: alpha-terraform-state # bucket names are global, so choose your own
  create: true
  lockTable: alpha-terraform-lock

network:
  cidr: 10.0.0.0/16
  zones: [ap-northeast-2a, ap-northeast-2c]
  nat: none # saves the gateway's fee; nodes get public addresses, with no port open

api:
  allow: [203.0.113.0/24] # your office or VPN

pools:
  workers:
    managed: false
    subnets: public
    machineTypes: [t3.medium]
    size: {min: 1, desired: 2, max: 2}
