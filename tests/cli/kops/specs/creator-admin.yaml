# The fields that the other specs exclude, since they name admins.
apiVersion: terrakeel/v1
name: solo
platform: kops
region: eu-west-1
kubernetes: 1.36.4

kops:
  creatorAdmin: true
terraform: {files: []}
