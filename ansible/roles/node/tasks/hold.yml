---
- name: Hold Kubernetes at its version
  ansible.builtin.command:
    argv: "{{ ['apt-mark', 'hold'] + cluster_held_packages }}"
  register: node_hold
  until: "'lock' not in node_hold.stderr"
  retries: 120
  changed_when: "'set on hold' in node_hold.stdout"
