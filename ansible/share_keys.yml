---
# up.yml and rotate_key.yml import this. It gives every API server all keys for Secrets. Do not run it by itself.
- name: Collect the keys that encrypt Secrets
  hosts: shares_keys
  tasks:
    - name: Read this node's keys
      encryption_keys:
        stage: read
      register: present_keys
      no_log: true

    - name: Combine them, with any new key  # noqa: run-once[task]
      ansible.builtin.set_fact:
        all_keys: >-
          {{ ansible_play_hosts_all | map('extract', hostvars, ['present_keys', 'providers'])
          | list | all_providers(probe_plan.creates_key) }}
      run_once: true
      no_log: true

- name: Give an API server the keys
  hosts: shares_keys
  order: sorted
  serial: 1
  roles: [cluster]
  tasks:
    - name: Add the keys that it lacks
      encryption_keys:
        stage: add
        providers: "{{ all_keys }}"
        is_down: "{{ inventory_hostname not in probe_state.serving_hosts }}"
        timeout: "{{ wait_seconds }}"
