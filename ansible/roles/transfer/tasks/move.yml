---
- name: Download {{ transfer_source }}
  ansible.builtin.import_tasks: download.yml
  vars:
    transfer_destination: "{{ transfer_local_prefix }}-{{ inventory_hostname }}-{{ transfer_source | basename }}"
    # An old archive that is damaged must not stop an upgrade.
    transfer_verifies: "{{ transfer_source == probe_plan.backup | default('') }}"

- name: Delete the host's {{ transfer_source }}
  ansible.builtin.file:
    path: "{{ transfer_source }}"
    state: absent
