---
# This is skipped if an earlier run left the kubelet down, since the upgrade is about to repair that.
- name: Check that etcd can tolerate a restart of this member
  control_plane_ready:
    timeout: "{{ wait_seconds }}"
    # A kubelet that an earlier run left crashing keeps its Node Ready, but cannot list its pods.
    only_health: "{{ upgrade_node.has_own_cordon }}"
  vars:
    upgrade_node: "{{ cluster_nodes[cluster_node_name] | default({'ready': true, 'has_own_cordon': false}) }}"
  when:
    - cluster_is_control_plane
    - upgrade_node.ready or not upgrade_node.has_own_cordon

- name: Drain
  ansible.builtin.import_role:
    name: drain

- name: Upgrade the kubelet's configuration
  ansible.builtin.command:
    argv: "{{ ['kubeadm', 'upgrade', 'node'] + upgrade_options }}"
  environment: "{{ cluster_direct_environment }}"
  changed_when: true
  when: not cluster_is_control_plane

- name: Install and restart the kubelet
  ansible.builtin.import_role:
    name: node

# A new kubelet restarts etcd once more, and only one member may be down at a time.
- name: Wait for the control plane
  control_plane_ready:
    timeout: "{{ wait_seconds }}"
  when: cluster_is_control_plane

- name: Uncordon
  ansible.builtin.import_role:
    name: drain
    tasks_from: uncordon
  vars:
    drain_awaited_version: "{{ cluster_version }}"
