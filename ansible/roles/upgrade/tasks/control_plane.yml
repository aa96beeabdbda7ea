---
- name: Write the files that the new manifests mount
  managed_services:
    services: ["{{ cluster_files_service }}"]

- name: Run kubeadm upgrade
  control_plane_upgrade:
    version: "{{ cluster_version }}"
    is_first: "{{ 'upgrades_first' in group_names }}"
    config: "{{ lookup('template', 'kubeadm/control-plane.yaml.j2') }}"
    options: "{{ upgrade_options }}"
    timeout: "{{ wait_seconds }}"
