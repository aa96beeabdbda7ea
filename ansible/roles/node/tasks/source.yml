---
# Before the source, which would break apt without it.
- name: Fetch the signing key of the Kubernetes packages
  ansible.builtin.get_url:
    url: "{{ cluster_repository }}/Release.key"
    dest: /etc/apt/keyrings/kubernetes.asc
    mode: "0644"
    force: true
  register: node_key
  until: node_key is succeeded
  retries: 3
  delay: 2

- name: Add their source
  managed_services:
    services: ["{{ cluster_package_source }}"]

- name: Finish an interrupted installation
  ansible.builtin.command: dpkg --force-confold --configure --pending
  environment:
    DEBIAN_FRONTEND: noninteractive
  register: node_dpkg
  until: "'lock' not in node_dpkg.stderr"
  retries: 120
  changed_when: true
  when: ansible_facts.node.dpkg_interrupted
