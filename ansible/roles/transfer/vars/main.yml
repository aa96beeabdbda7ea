---
transfer_directory: /var/lib/terrakeel/transfer
transfer_file: "{{ transfer_directory }}/backup.tar.gz"
transfer_local_prefix: "{{ playbook_dir | dirname }}/backups/{{ cluster_name }}-{{ now(true, '%Y%m%dT%H%M%SZ') }}"
