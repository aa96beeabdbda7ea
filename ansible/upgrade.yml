---
# up.yml imports this to upgrade the cluster to the next version. Do not run it by itself.

# containerd comes first, because the new images may be only on a new mirror.
- name: Configure containerd
  hosts: needs_containerd_config
  order: sorted
  serial: 1
  roles: [cluster]
  tasks:
    - name: Configure containerd
      ansible.builtin.import_role:
        name: node
        tasks_from: configure_containerd

- name: Fetch packages and images
  hosts: needs_fetch
  roles: [cluster]
  tasks:
    - name: Fetch
      ansible.builtin.import_role:
        name: node
        tasks_from: fetch

- name: Back up the cluster
  hosts: needs_backup
  roles: [cluster]
  tasks:
    - name: Check that the cluster is healthy
      cluster_ready:
        nodes: "{{ probe_state.node_names.values() | list }}"
        timeout: "{{ wait_seconds }}"

    - name: Save etcd and the certificate authorities
      cluster_backup:
        path: "{{ probe_plan.backup }}"
        recipients: "{{ backup_recipients if probe_plan.backup.endswith('.age') else [] }}"
        keep_existing: true

- name: Move the backups that are not encrypted off the hosts
  hosts: has_plain_backups
  roles: [cluster, transfer]
  tasks:
    - name: List the backups
      ansible.builtin.find:
        paths: /var/lib/terrakeel/backups
        patterns: "*.tar.gz"
      register: stored

    - name: Move each
      ansible.builtin.include_role:
        name: transfer
        tasks_from: move
      loop: "{{ stored.files | map(attribute='path') }}"
      loop_control:
        loop_var: transfer_source

    - name: Delete the last copy
      ansible.builtin.import_role:
        name: transfer
        tasks_from: remove

- name: Upgrade the first control plane node
  hosts: upgrades_first
  roles: [cluster]
  tasks: &control_plane
    - name: Upgrade
      ansible.builtin.import_role:
        name: upgrade
        tasks_from: control_plane

# kubeadm upgrades CoreDNS and kube-proxy after the last control plane node.
- name: Upgrade the next control plane node
  hosts: upgrades_next
  order: sorted
  serial: 1
  roles: [cluster]
  tasks: *control_plane

- name: Wait for the add-ons
  hosts: awaits_addons
  roles: [cluster]
  tasks:
    # A node whose kube-proxy is restarting would still send traffic to pods that were evicted.
    - name: Wait until the add-ons have rolled out
      cluster_ready:
        with_rollouts: true
        spreads_dns: true
        timeout: "{{ wait_seconds }}"

- name: Upgrade a control plane node's kubelet
  hosts: needs_kubelet_upgrade:&control_plane
  order: sorted
  serial: 1
  roles: [cluster]
  tasks: &kubelet
    - name: Upgrade
      ansible.builtin.import_role:
        name: upgrade
        tasks_from: kubelet

- name: Upgrade a batch of workers
  hosts: needs_kubelet_upgrade:&workers
  order: sorted
  # A bad version stops the upgrade at the first worker.
  serial: [1, 25%]
  roles: [cluster]
  tasks: *kubelet
