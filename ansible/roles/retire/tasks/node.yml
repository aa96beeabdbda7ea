---
- name: Drain {{ retire_node.name }}
  node_drain:
    node: "{{ retire_node.name }}"
    state: drained
    allow_destroy: "{{ allow_destroy }}"
    timeout: "{{ wait_seconds }}"

- name: Remove the etcd member of {{ retire_node.name }}
  etcd_members_absent:
    addresses: ["{{ retire_node.etcd }}"]
  when: retire_node.etcd != ''

- name: Reset {{ retire_node.name }}
  node_reset:
    ca: "{{ probe_state.ca }}"
    api_name: "{{ cluster_api_name }}"
  delegate_to: "{{ retire_node.host or inventory_hostname }}"
  when: retire_node.host != ''

# This comes last, because the Node shows the next run that the removal is unfinished.
- name: Delete the Node of {{ retire_node.name }}
  ansible.builtin.command:
    argv: [kubectl, delete, node, --ignore-not-found, "{{ retire_node.name }}"]
  environment: "{{ cluster_admin_environment }}"
  register: retire_deletion
  until: retire_deletion.rc == 0
  retries: 10
  changed_when: true
