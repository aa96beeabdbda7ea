---
- name: Drain
  ansible.builtin.import_role:
    name: drain

# An update may restart containerd, or the host's network.
- name: Check that etcd can tolerate the loss of this member
  control_plane_ready: &health
    timeout: "{{ wait_seconds }}"
    only_health: true
  when: cluster_is_control_plane

- name: Replace containerd
  when: inventory_hostname in probe_plan.replacing_containerd
  block:
    - name: Install a newer containerd
      ansible.builtin.import_role:
        name: node
        tasks_from: containerd

    - name: Read its version
      node_facts:
        address: "{{ ansible_facts.node.address }}"

    - name: Configure it
      ansible.builtin.import_role:
        name: node
        tasks_from: configure_containerd

- name: Install the updates
  package_updates:
    install: true
  environment: "{{ cluster_download_environment }}"
  register: patch_result

- name: Reboot
  when: patch_result.reboot != '' or probe_extra.reboots_all
  block:
    - name: Check again that etcd can tolerate the loss of this member
      control_plane_ready: *health
      when: cluster_is_control_plane

    - name: Reboot the host
      ansible.builtin.reboot:
        reboot_timeout: "{{ wait_seconds }}"

- name: Wait for the control plane
  control_plane_ready: *health
  when: cluster_is_control_plane

# A Node stays Ready through a quick reboot.
- name: Read the id of this boot
  ansible.builtin.command: cat /proc/sys/kernel/random/boot_id
  register: patch_boot
  changed_when: false

- name: Uncordon
  ansible.builtin.import_role:
    name: drain
    tasks_from: uncordon
  vars:
    drain_awaited_boot: "{{ patch_boot.stdout }}"
