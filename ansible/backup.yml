---
# Brings a backup of etcd and the cluster's keys to ../backups. One control plane is enough.
#   -e backup_path=FILE        another place for it
#   -e backup_from=NODE        from this control plane, even if etcd has no quorum or is down
#   -e backup_from=NODE:PATH   not a new one, but one that an upgrade or a restore kept there
- name: Probe the control planes
  hosts: control_plane
  roles:
    - role: cluster
    - role: probe
      vars:
        probe_purpose: backup

- name: Back up the cluster
  hosts: gives_backup
  roles: [cluster, transfer]
  tasks:
    - name: Make the backup and bring it here
      block:
        - name: Write the backup
          cluster_backup:
            path: "{{ transfer_file }}"
            even_without_quorum: "{{ probe_extra.node != '' }}"
          when: not probe_extra.is_stored

        - name: Take the backup that was kept
          ansible.builtin.copy:
            src: "{{ backup_from.partition(':')[2] }}"
            remote_src: true
            dest: "{{ transfer_file }}"
            mode: "0600"
          when: probe_extra.is_stored

        - name: Hand it to the SSH account
          ansible.builtin.file:
            path: "{{ transfer_file }}"
            owner: "{{ transfer_account.stdout }}"

        - name: Download it, and verify the copy
          backup_file:
            download: "{{ transfer_file }}"
            path: "{{ backup_path | default(usual_path) }}"
          vars:
            usual_path: "{{ playbook_dir | dirname }}/backups/{{ cluster_name }}-{{ now(true, '%Y%m%dT%H%M%SZ') }}.tar.gz"

      always:
        - name: Leave none on the host
          ansible.builtin.import_role:
            name: transfer
            tasks_from: remove
