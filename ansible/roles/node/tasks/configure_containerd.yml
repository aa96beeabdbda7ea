---
- name: Write containerd's settings, and restart it
  managed_services:
    services: "{{ cluster_node_services | selectattr('name', 'in', ['the trusted certificates', 'containerd']) }}"
    secrets: "{{ cluster_registry_auths.values() | list }}"
