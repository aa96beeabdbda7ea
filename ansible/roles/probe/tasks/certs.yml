---
- name: Read the certificates
  certificate_facts:
  register: probe_certificates
  when: probe_survey.states[inventory_hostname] == 'member'

- name: Collect them
  ansible.builtin.set_fact:
    probe_extra:
      renew: "{{ renew | default(false) | bool }}"
      kubeconfig: "{{ cluster_kubeconfig_file }}"
      hosts: >-
        {{ dict(probe_survey.inspected | zip(probe_survey.inspected | map('extract', hostvars, 'probe_certificates'))) }}
  run_once: true
