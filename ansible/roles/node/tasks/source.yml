---
- name: Trust the further certificate authorities
  managed_services:
    services: ["{{ cluster_trust_service }}"]
  when: trusted_certificates | length > 0

# The key comes first, because a source without its key would break apt.
- name: Fetch the signing key of the Kubernetes packages
  signing_key:
    repositories: "{{ cluster_key_repositories }}"
  environment: "{{ cluster_download_environment }}"
  register: node_key
  until: node_key is succeeded
  retries: 3
  delay: 2

- name: Add the apt source of the Kubernetes packages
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
