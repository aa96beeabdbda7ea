---
- name: Tell Ansible where they were
  ansible.builtin.add_host:
    name: "{{ item.host }}"
    groups: [departed]
    ansible_host: "{{ item.address }}"
    ansible_port: "{{ item.port | default(omit) }}"
    ansible_user: "{{ item.user | default(omit) }}"
  loop: "{{ probe_survey.visits }}"
  changed_when: false

- name: Inspect them
  node_facts:
  delegate_to: "{{ item.host }}"
  delegate_facts: true
  loop: "{{ probe_survey.visits }}"
  run_once: true
  register: probe_visits
  ignore_errors: true
  ignore_unreachable: true
