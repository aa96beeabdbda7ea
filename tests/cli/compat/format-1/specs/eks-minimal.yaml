# The least that a spec can say. It gives a VPC in three zones and two managed nodes in private subnets.
apiVersion: terrakeel/v1
name: minimal
platform: eks
region: eu-west-1
kubernetes: "1.36"
