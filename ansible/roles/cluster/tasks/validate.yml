---
- name: Check the version of Ansible
  ansible.builtin.fail:
    msg: These playbooks need ansible-core 2.19 or later, not {{ ansible_version.full }}. Try `pipx install ansible-core`.
  run_once: true
  when: ansible_version.full is version('2.19', '<')
