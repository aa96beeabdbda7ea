---
- name: Verify the backup
  backup_file:
    path: "{{ backup_path | mandatory('name the backup, with -e backup_path=FILE') }}"
    identity: "{{ backup_identity | default('') }}"
  register: probe_backup
  run_once: true

- name: Look for control plane nodes that are still running
  restore_facts:
    authorities: "{{ probe_backup.backup.authorities }}"
    members: "{{ probe_backup.backup.manifest.members | union(probe_state.control_plane_addresses) }}"
    api: "{{ cluster_api_address }}"
    api_port: "{{ cluster_api_port }}"
  register: probe_restore_facts
  when:
    - probe_state.can_render_templates and inventory_hostname in probe_state.inspected_hosts
    - "'manifest' in probe_backup.backup"

- name: Collect the results of all hosts
  ansible.builtin.set_fact:
    probe_extra:
      backup: "{{ probe_backup.backup }}"
      api: "{{ cluster_api_address if probe_state.can_render_templates else '' }}"
      discards_data: "{{ discard_present_data | default(false) | bool }}"
      arguments:
        the API server: "{{ api_server_arguments }}"
        the controller manager: "{{ controller_manager_arguments }}"
        the scheduler: "{{ scheduler_arguments }}"
        etcd: "{{ etcd_arguments }}"
      hosts: >-
        {{ dict(probe_state.inspected_hosts
        | zip(probe_state.inspected_hosts | map('extract', hostvars, 'probe_restore_facts'))) }}
  run_once: true
