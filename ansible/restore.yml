---
# Resets the control planes, and brings the cluster back on the first of them as it was in a backup.
# Run up.yml afterwards, to join the other hosts. If this is cut short, run it again.
#   -e backup_path=FILE             the backup
#   -e discard_present_data=true    does not first keep what the control planes hold now
#   --check                         only says what it would do
- name: Probe the hosts
  ansible.builtin.import_playbook: probe.yml
  vars:
    probe_purpose: restore

- name: Upload the backup
  hosts: needs_restore:needs_own_files
  roles: [cluster, transfer]
  tasks:
    - name: Upload the backup
      backup_file:
        path: "{{ probe_plan.backup.path }}"
        upload: "{{ transfer_file }}"

    - name: Save its CA certificate as ca.crt
      local_file:
        path: "{{ cluster_ca_file }}"
        content: "{{ probe_plan.backup.authorities['pki/ca.crt'] }}"
      when: probe_survey.ca == '' and 'needs_restore' in group_names

# While the cluster still runs, so that a mirror which is down does not end it.
- name: Fetch packages and images
  hosts: needs_restore:&needs_clearing
  roles: [cluster]
  tasks:
    - name: Start containerd
      ansible.builtin.systemd_service:
        name: containerd
        state: started

    - name: Fetch what the backup's version needs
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

- name: Keep the present data
  hosts: keeps_data
  tasks:
    - name: Back up what etcd holds now
      block:
        - name: Keep a backup on the host
          cluster_backup:
            path: /var/lib/terrakeel/backups/before-restore-{{ now(true, '%Y%m%dT%H%M%SZ') }}.tar.gz
            even_without_quorum: true

      rescue:
        - name: Stop before anything is lost
          ansible.builtin.fail:
            msg: >-
              the present data could not be kept, so no host was reset. To do without it, pass
              --discard-present-data, or to the playbook -e discard_present_data=true

# All of them before the new etcd starts, so that there are never two.
- name: Reset the hosts that cannot stay as they are
  hosts: needs_clearing
  roles: [cluster]
  tasks:
    - name: Reset the host
      node_reset:
        ca: "{{ probe_plan.survey.ca }}"
        api_name: "{{ cluster_api_name }}"
        keep_backups: true

- name: Restore the first control plane
  hosts: needs_restore
  vars_files: [roles/transfer/vars/main.yml]
  pre_tasks:
    - name: Take the host as blank
      ansible.builtin.set_fact:
        probe_survey: "{{ probe_plan.survey }}"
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

- name: Put back the files that other control planes need, and clean up
  hosts: needs_restore:needs_own_files
  tasks:
    - name: Put back the files that the API server's arguments may name
      restore_own_files:
        path: "{{ transfer_file }}"
        names: "{{ probe_plan.own_files }}"
      when: "'needs_own_files' in group_names"

    - name: Leave no backup on the host
      ansible.builtin.import_role:
        name: transfer
        tasks_from: remove

- name: Bring the workers back
  hosts: survives
  roles: [cluster]
  tasks:
    - name: Point the API's name at the restored control plane
      managed_services:
        services: ["{{ cluster_api_name_service }}"]

    - name: Restart the kubelet
      ansible.builtin.systemd_service:
        name: kubelet
        state: restarted

    - name: Wait until the kubelets report
      kubelets_report:
        nodes: "{{ probe_plan.surviving_nodes }}"
        timeout: "{{ wait_seconds }}"
      delegate_to: "{{ probe_plan.survey.lead }}"
      run_once: true # noqa: run-once[task]
