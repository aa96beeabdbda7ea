---
# A backup travels by SFTP, as the account itself. That account has sudo, so it gains nothing.
- name: Find the SSH account
  ansible.builtin.command: id -u
  become: false
  register: transfer_account
  changed_when: false

- name: Make a private folder for the backup
  ansible.builtin.file:
    path: "{{ item.path }}"
    state: directory
    owner: "{{ item.owner }}"
    mode: "{{ item.mode }}"
  loop:
    - {path: "{{ transfer_folder | dirname }}", owner: root, mode: "0755"}
    - {path: "{{ transfer_folder }}", owner: "{{ transfer_account.stdout }}", mode: "0700"}
