---
# Installs the updates of the hosts' packages, and reboots the hosts that need it. Each is drained first.
#   -e reboot=true    reboots every host
#   --check           only refreshes the package lists, and shows the plan
- name: Probe the hosts
  ansible.builtin.import_playbook: probe.yml
  vars:
    probe_purpose: patch

- name: Download a newer containerd
  hosts: needs_patch
  roles: [cluster]
  tasks:
    - name: Download it before any node is drained
      ansible.builtin.import_role:
        name: node
        tasks_from: containerd
      vars:
        node_only_downloads: true

- name: Patch a control plane node
  hosts: needs_patch:&control_plane
  order: sorted
  serial: 1
  roles: [cluster, patch]

- name: Patch a batch of workers
  hosts: needs_patch:&workers
  order: sorted
  # A bad update stops the run at the first worker.
  serial: [1, 25%]
  roles: [cluster, patch]
