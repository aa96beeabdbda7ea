---
- name: Uncordon the node once it is Ready
  node_drain:
    node: "{{ cluster_node_name }}"
    state: uncordoned
    version: "{{ drain_awaited_version | default('') }}"
    boot_id: "{{ drain_awaited_boot | default('') }}"
    timeout: "{{ wait_seconds }}"
  delegate_to: "{{ probe_state.primary }}"

- name: Check the cluster
  cluster_ready:
    nodes: "{{ drain_batch }}"
    with_rollouts: true
    spreads_dns: true
    timeout: "{{ wait_seconds }}"
  delegate_to: "{{ probe_state.primary }}"
  run_once: true
