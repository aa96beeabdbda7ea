---
# up.yml and rotate_key.yml import this, after share_keys.yml. Do not run it by itself.
- name: Switch an API server to the new key
  hosts: switches_key
  order: sorted
  serial: 1
  roles: [cluster]
  tasks:
    - name: Encrypt with the new key
      encryption_keys:
        stage: promote
        providers: "{{ all_keys }}"
        timeout: "{{ wait_seconds }}"

- name: Encrypt the stored Secrets
  hosts: rewrites_secrets
  roles: [cluster]
  tasks:
    - name: Store every Secret again
      secrets_encrypted:
        timeout: "{{ wait_seconds }}"

- name: Remove the earlier form of the Secrets from a control plane node
  hosts: switches_key
  order: sorted
  serial: 1
  roles: [cluster]
  tasks:
    - name: Defragment etcd, and keep only the new key
      encryption_keys:
        stage: prune
        providers: "{{ all_keys }}"
        timeout: "{{ wait_seconds }}"
