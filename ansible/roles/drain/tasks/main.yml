---
- name: Wait until every kube-proxy receives endpoint changes
  proxies_current:
    metrics_port: "{{ cluster_proxy_metrics_port }}"
    timeout: "{{ wait_seconds }}"
  delegate_to: "{{ probe_state.primary }}"
  run_once: true

- name: Cordon the batch
  nodes_cordoned:
    allow_destroy: "{{ allow_destroy }}"
    nodes: "{{ drain_batch }}"
    timeout: "{{ wait_seconds }}"
  delegate_to: "{{ probe_state.primary }}"
  run_once: true

- name: Drain the node
  node_drain:
    node: "{{ cluster_node_name }}"
    state: drained
    allow_destroy: "{{ allow_destroy }}"
    timeout: "{{ wait_seconds }}"
  delegate_to: "{{ probe_state.primary }}"
