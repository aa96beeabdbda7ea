---
transfer_folder: /var/lib/terrakeel/transfer
transfer_file: "{{ transfer_folder }}/backup.tar.gz"
