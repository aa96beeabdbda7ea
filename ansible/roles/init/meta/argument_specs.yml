---
argument_specs:
  main:
    short_description: Creates the CA, and runs kubeadm init
