---
- name: Install packages
  ansible.builtin.include_tasks: packages.yml
  when: inventory_hostname in probe_plan.installing + probe_plan.replacing_containerd

- name: Validate the settings
  ansible.builtin.import_tasks: validate.yml
  when: "'needs_fetch' not in group_names"

- name: Configure the services
  managed_services:
    services: "{{ cluster_services }}"
    restart: "{{ probe_plan.restart[inventory_hostname] }}"
    secrets: "{{ cluster_registry_auths.values() | list }}"

- name: Reconfigure
  ansible.builtin.import_tasks: reconfigure.yml
  when: inventory_hostname in probe_plan.reconfiguring and node_reconfigures | default(true)
