---
# Downloads a backup of etcd and the cluster's keys to ../backups. It needs one control plane node.
#   -e backup_path=FILE        saves it to FILE instead
#   -e backup_from=NODE        takes it from this node, even if etcd is down or has no quorum
#   -e backup_from=NODE:PATH   downloads a backup that is stored on the node
- name: Probe the control plane nodes
  hosts: control_plane
  roles:
    - role: cluster
    - role: probe
      vars:
        probe_purpose: backup

- name: Back up the cluster
  hosts: backup_source
  roles: [cluster, transfer]
  tasks:
    - name: Create the backup and download it
      block:
        - name: Write the backup
          cluster_backup:
            path: "{{ transfer_file }}"
            recipients: "{{ backup_recipients }}"
            even_without_quorum: "{{ probe_extra.node != '' }}"
          when: not probe_extra.is_stored

        - name: Download the backup
          ansible.builtin.import_role:
            name: transfer
            tasks_from: download
          vars:
            transfer_source: "{{ backup_from.partition(':')[2] if probe_extra.is_stored else transfer_file }}"
            transfer_destination: "{{ backup_path | default(transfer_local_prefix ~ '.tar.gz' ~ ('.age' if transfer_is_encrypted else '')) }}"
            transfer_is_encrypted: "{{ transfer_source.endswith('.age') if probe_extra.is_stored else backup_recipients | length > 0 }}"

      always:
        - name: Delete the copy on the host
          ansible.builtin.import_role:
            name: transfer
            tasks_from: remove
