---
# Reads a whole backup, and fails unless it is valid. It needs no host.
#   -e backup_path=FILE
#   -e backup_identity=FILE    the private key of age, for an encrypted backup
- name: Verify the backup
  hosts: localhost
  become: false
  tasks:
    - name: Verify the backup
      backup_file:
        path: "{{ backup_path | mandatory('name the backup, with -e backup_path=FILE') }}"
        identity: "{{ backup_identity | default('') }}"
        fail_if_invalid: true
