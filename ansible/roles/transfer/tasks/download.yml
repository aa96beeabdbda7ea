---
- name: Give the SSH user the backup
  backup_staged:
    source: "{{ transfer_source }}"
    path: "{{ transfer_file }}"
    owner: "{{ transfer_user.stdout }}"
  register: transfer_staged

- name: Download it, and verify the copy
  backup_file:
    download: "{{ transfer_file }}"
    sha256: "{{ transfer_staged.sha256 }}"
    verify: "{{ transfer_verifies | default(true) }}"
    path: "{{ transfer_destination }}"
