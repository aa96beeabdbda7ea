---
# Resets all control plane nodes, and restores a backup on the first of them.
# Run up.yml afterwards, to join the other hosts. If this playbook is interrupted, run it again.
#   -e backup_path=FILE             the backup
#   -e backup_identity=FILE         the private key of age, for an encrypted backup
#   -e discard_present_data=true    does not back up etcd's current data first
#   --check                         only shows the plan
- name: Probe the hosts
  ansible.builtin.import_playbook: probe.yml
  vars:
    probe_purpose: restore

- name: Upload the backup
  hosts: needs_restore:needs_custom_files
  roles: [cluster, transfer]
  tasks:
    - name: Upload the backup
      backup_file:
        path: "{{ probe_plan.backup.path }}"
        identity: "{{ backup_identity | default('') }}"
        upload: "{{ transfer_file }}"

    - name: Save its CA certificate as ca.crt
      local_file:
        path: "{{ cluster_ca_file }}"
        content: "{{ probe_plan.backup.authorities['pki/ca.crt'] }}"
      when: probe_state.ca == '' and 'needs_restore' in group_names

# This runs before the reset, so that a mirror that is down does not cost the running cluster.
- name: Fetch packages and images
  hosts: needs_restore:&resets_before_restore
  roles: [cluster]
  tasks:
    - name: Start containerd
      ansible.builtin.systemd_service:
        name: containerd
        state: started

    - name: Fetch the packages and images of the backup's version
      vars:
        cluster_version: "{{ kubernetes_version }}"
      block:
        - name: Fetch
          ansible.builtin.import_role:
            name: node
            tasks_from: fetch

        - name: Fetch the tool that restores etcd
          restore_tool:
            config: "{{ lookup('template', 'kubeadm/control-plane.yaml.j2') }}"

- name: Back up the current data
  hosts: backs_up_before_restore
  roles: [cluster]
  tasks:
    - name: Back up etcd's current data
      block:
        - name: Write a backup on the host
          cluster_backup:
            path: /var/lib/terrakeel/backups/before-restore-{{ now(true, '%Y%m%dT%H%M%SZ') }}.tar.gz{{ '.age' if recipients else '' }}
            recipients: "{{ recipients }}"
            even_without_quorum: true
          vars:
            recipients: "{{ backup_recipients if 'age' in ansible_facts.node.packages.split() else [] }}"

      rescue:
        - name: Stop before anything is lost
          ansible.builtin.fail:
            msg: >-
              the current data could not be backed up, so no host was reset. To continue without a backup,
              pass --discard-present-data, or -e discard_present_data=true to the playbook

# All hosts are reset before the new etcd starts, so that two etcd clusters never run at once.
- name: Reset the control plane nodes, and the workers that must join again
  hosts: resets_before_restore
  roles: [cluster]
  tasks:
    - name: Reset the host
      node_reset:
        ca: "{{ probe_plan.state.ca }}"
        api_name: "{{ cluster_api_name }}"
        keep_backups: true

- name: Restore the first control plane node
  hosts: needs_restore
  vars_files: [roles/transfer/vars/main.yml]
  pre_tasks:
    - name: Treat the host as blank
      ansible.builtin.set_fact:
        probe_state: "{{ probe_plan.state }}"
  roles: [cluster, node]
  tasks:
    - name: Restore etcd and the keys, and run kubeadm init
      cluster_restore:
        path: "{{ transfer_file }}"
        config: "{{ lookup('template', 'kubeadm/control-plane.yaml.j2') }}"
        record: "{{ cluster_record }}"
        stale_nodes: "{{ probe_plan.stale_nodes }}"
        timeout: "{{ wait_seconds }}"

    - name: Fetch the kubeconfig
      ansible.builtin.import_role:
        name: kubeconfig

- name: Restore custom files on the other control plane nodes, and clean up
  hosts: needs_restore:needs_custom_files
  tasks:
    - name: Restore the files that the API server's arguments may name
      restore_own_files:
        path: "{{ transfer_file }}"
        names: "{{ probe_plan.custom_files }}"
      when: "'needs_custom_files' in group_names"

    - name: Delete the host's copy of the backup
      ansible.builtin.import_role:
        name: transfer
        tasks_from: remove

- name: Reconnect the workers
  hosts: needs_kubelet_restart
  roles: [cluster]
  tasks:
    - name: Point the API's hostname at the restored control plane
      managed_services:
        services: ["{{ cluster_api_name_service }}"]

    - name: Restart the kubelet
      ansible.builtin.systemd_service:
        name: kubelet
        state: restarted

    - name: Wait for the kubelets' heartbeats
      kubelets_report:
        nodes: "{{ probe_plan.kept_nodes }}"
        timeout: "{{ wait_seconds }}"
      delegate_to: "{{ probe_plan.state.primary }}"
      run_once: true # noqa: run-once[task]
