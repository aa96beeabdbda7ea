---
- name: Set the apt source
  ansible.builtin.import_tasks: source.yml
  when: "'needs_fetch' not in group_names"

- name: Install a newer containerd
  ansible.builtin.import_tasks: containerd.yml

- name: Install containerd and Kubernetes
  ansible.builtin.apt:
    name: "{{ cluster_other_packages | reject('in', node_replaced) | list + cluster_held_packages | map('regex_replace', '$', node_pin) | list }}"
    update_cache: "{{ 'needs_fetch' not in group_names }}"
    install_recommends: false
    allow_downgrade: true
    allow_change_held_packages: true
    fail_on_autoremove: true
    lock_timeout: 600
  environment: "{{ cluster_download_environment }}"
  vars:
    # The distribution's package would remove Docker's again.
    node_replaced: "{{ ['containerd'] if inventory_hostname in probe_plan.replacing_containerd else [] }}"
    node_pin: ={{ cluster_version }}-*

- name: Hold the packages
  ansible.builtin.import_tasks: hold.yml

- name: Read the versions of containerd and the pause image
  node_facts:
    address: "{{ ansible_facts.node.address }}"

- name: Check that both versions are known
  ansible.builtin.fail:
    msg: >-
      containerd cannot be configured, because `containerd --version` or
      `kubeadm config images list` failed; run both on the host to see why
  when: ansible_facts.node.containerd.version == '' or ansible_facts.node.containerd.pause_image == ''
