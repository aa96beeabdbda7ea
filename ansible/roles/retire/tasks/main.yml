---
- name: Cordon the nodes
  nodes_cordoned:
    nodes: "{{ retire_nodes | map(attribute='name') }}"
    timeout: "{{ wait_seconds }}"

- name: Take them in turn
  ansible.builtin.include_tasks: node.yml
  loop: "{{ retire_nodes }}"
  loop_control:
    loop_var: retire_this
