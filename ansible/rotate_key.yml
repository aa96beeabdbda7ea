---
# Replaces the key that encrypts Secrets in etcd. If it is interrupted, this or up.yml finishes the work.
#   --check    only shows the plan
- name: Probe the hosts
  ansible.builtin.import_playbook: probe.yml
  vars:
    probe_purpose: rotate_key

- name: Share the keys
  ansible.builtin.import_playbook: share_keys.yml

- name: Switch to the new key
  ansible.builtin.import_playbook: switch_key.yml
