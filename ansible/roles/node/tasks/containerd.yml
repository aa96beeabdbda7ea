---
- name: Get a containerd that supports this Kubernetes version
  containerd_package:
    package: "{{ ansible_facts.node.containerd.package }}"
    minimum: "{{ cluster_containerd_minimum }}"
    mirror: "{{ containerd_package_mirror }}"
    download_only: "{{ node_only_downloads | default(false) }}"
  environment: "{{ cluster_download_environment }}"
  when: inventory_hostname in probe_plan.replacing_containerd
