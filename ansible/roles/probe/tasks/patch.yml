---
- name: Refresh the package lists, and look for updates
  package_updates:
  environment: "{{ cluster_download_environment }}"
  register: probe_updates
  check_mode: false
  when: probe_state.host_states[inventory_hostname] == 'member'

- name: Collect the updates of all hosts
  ansible.builtin.set_fact:
    probe_extra:
      reboots_all: "{{ reboot | default(false) | bool }}"
      hosts: >-
        {{ dict(probe_state.inspected_hosts
        | zip(probe_state.inspected_hosts | map('extract', hostvars, 'probe_updates'))) }}
  run_once: true
