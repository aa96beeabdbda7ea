---
# All at once, so that no pod moves to a node that is about to go.
- name: Cordon the nodes
  node_drain:
    node: "{{ item.name }}"
    state: cordoned
    timeout: "{{ wait_seconds }}"
  loop: "{{ retire_nodes }}"

- name: Take them in turn
  ansible.builtin.include_tasks: node.yml
  loop: "{{ retire_nodes }}"
  loop_control:
    loop_var: retire_this
