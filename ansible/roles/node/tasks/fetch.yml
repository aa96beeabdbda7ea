---
# This changes nothing that is running, so all hosts do it at once. Most mistakes show up here.
- name: Set the apt source
  ansible.builtin.import_tasks: source.yml

- name: Install kubeadm
  ansible.builtin.apt:
    name: kubeadm={{ cluster_version }}-*
    update_cache: true
    install_recommends: false
    allow_downgrade: true
    allow_change_held_packages: true
    fail_on_autoremove: true
    lock_timeout: 600
  environment: "{{ cluster_download_environment }}"

- name: Hold the packages
  ansible.builtin.import_tasks: hold.yml

- name: Validate the settings
  ansible.builtin.import_tasks: validate.yml

- name: Download the kubelet and kubectl # noqa: command-instead-of-module
  ansible.builtin.command: >-
    apt-get install --download-only --yes --allow-downgrades --allow-change-held-packages
    --no-install-recommends --option DPkg::Lock::Timeout=600
    kubelet={{ cluster_version }}-* kubectl={{ cluster_version }}-*
  environment: "{{ cluster_download_environment }}"
  changed_when: true

- name: Download a newer containerd
  ansible.builtin.import_tasks: containerd.yml
  vars:
    node_only_downloads: true

- name: Pull the images
  image_pull:
    version: "{{ cluster_version }}"
    is_control_plane: "{{ cluster_is_control_plane }}"
  environment: "{{ cluster_download_environment }}"
