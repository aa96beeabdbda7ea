---
- name: Install packages
  ansible.builtin.include_tasks: packages.yml
  when: inventory_hostname in probe_plan.installing

- name: Validate the settings
  ansible.builtin.import_tasks: validate.yml
  when: "'needs_fetch' not in group_names"

- name: Configure the services
  managed_services:
    services: "{{ cluster_services }}"
    restart: "{{ probe_plan.restart[inventory_hostname] }}"

- name: Reconfigure the control plane
  control_plane_update:
    config: "{{ cluster_kubeadm_file }}"
    digest: "{{ cluster_digests.kubeadm }}"
    timeout: "{{ wait_seconds }}"
  when: inventory_hostname in probe_plan.reconfiguring
