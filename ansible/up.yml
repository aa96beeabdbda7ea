---
# Creates the cluster, or changes it until it matches the inventory and the variables.
# The probe sorts the hosts into the groups used below, so a host with nothing to do is left alone.
- name: Probe the hosts
  ansible.builtin.import_playbook: probe.yml

# An API server does not start without the file that has the keys.
- name: Share the keys that encrypt Secrets
  ansible.builtin.import_playbook: share_keys.yml

- name: Recover the control plane
  hosts: needs_recovery
  order: sorted
  serial: 1
  roles:
    - role: cluster
    - role: node
      vars:
        node_reconfigures: false

# An API server becomes ready only once enough nodes run for etcd to have a quorum.
- name: Reconfigure the recovered control plane
  hosts: needs_recovery
  order: sorted
  serial: 1
  roles: [cluster]
  tasks:
    - name: Reconfigure the control plane
      ansible.builtin.import_role:
        name: node
        tasks_from: reconfigure
      when: inventory_hostname in probe_plan.reconfiguring

- name: Probe the recovered cluster
  hosts: needs_second_probe
  roles:
    - role: cluster
    - role: probe
      vars:
        probe_after_recovery: true

- name: Record the hosts
  hosts: records_hosts
  tasks:
    - name: Record the hosts in the cluster
      applied_record:
        hosts: "{{ probe_plan.recorded_hosts }}"

- name: Remove stale etcd members
  hosts: removes_etcd_members
  tasks:
    # This comes before any reset, because a half-joined member may already count towards the quorum.
    - name: Remove the etcd members of control plane nodes that will join, or are gone
      etcd_members_absent:
        addresses: "{{ probe_plan.stale_etcd_members }}"

- name: Delete leftover copies of backups
  hosts: has_staged_backup
  tasks:
    - name: Delete the copy
      ansible.builtin.import_role:
        name: transfer
        tasks_from: remove

- name: Uncordon nodes
  hosts: uncordons_nodes
  roles: [cluster]
  tasks:
    - name: Uncordon the node
      node_drain:
        node: "{{ item }}"
        state: uncordoned
        timeout: "{{ wait_seconds }}"
      loop: "{{ probe_plan.cordoned }}"

# This comes before any join, because a dead member counts towards etcd's quorum.
- name: Remove control plane nodes and dead nodes
  hosts: removes_nodes_first
  roles:
    - role: cluster
    - role: retire
      vars:
        retire_nodes: "{{ probe_plan.remove_first }}"

- name: Reset hosts that did not finish joining
  hosts: needs_cleanup
  roles: [cluster]
  tasks:
    - name: Reset the host
      node_reset:
        ca: "{{ probe_state.ca }}"
        api_name: "{{ cluster_api_name }}"
        only_unfinished: true

- name: Upgrade
  ansible.builtin.import_playbook: upgrade.yml

- name: Prepare new hosts
  hosts: needs_init:needs_join
  roles: [cluster, node]

- name: Create the cluster
  hosts: needs_init
  roles: [cluster, init]

- name: Serve the API at its new address
  hosts: updates_first
  roles: [cluster, node]

- name: Point the workers at the API's new address
  hosts: needs_api_address
  roles: [cluster]
  tasks:
    - name: Point the API's hostname at the new address
      managed_services:
        services: ["{{ cluster_api_name_service }}"]

- name: Update control plane nodes
  hosts: needs_update:&control_plane
  order: sorted
  serial: 1
  roles: [cluster, node]

- name: Update workers
  hosts: needs_update:&workers
  order: sorted
  serial: 1
  roles: [cluster, node]

- name: Switch to the new key for Secrets
  ansible.builtin.import_playbook: switch_key.yml

- name: Wait for the kubelets' certificates
  hosts: awaits_kubelet_certificate
  roles: [cluster]
  tasks: &await_certificate
    - name: Wait until the kubelet's serving certificate is signed
      kubelet_certificate:
        timeout: "{{ wait_seconds }}"
      when: verify_kubelets | bool

- name: Prepare to verify the kubelets
  hosts: starts_verifying:joins_verifying
  tasks:
    - name: Change the settings, for all later plays
      ansible.builtin.set_fact:
        probe_state: "{{ probe_state | combine({'verifies_kubelets': true}) }}"

- name: Have an API server verify the kubelets
  hosts: starts_verifying
  order: sorted
  serial: 1
  roles: [cluster]
  tasks:
    - name: Write kubeadm's configuration
      managed_services:
        services: "{{ cluster_control_plane_services }}"

    - name: Reconfigure the control plane
      ansible.builtin.import_role:
        name: node
        tasks_from: reconfigure

- name: Apply cluster-wide settings
  hosts: runs_cluster_tasks
  roles: [cluster, addons]

- name: Join new hosts
  hosts: needs_join
  roles: [cluster, join]

- name: Label and taint the nodes
  hosts: runs_cluster_tasks
  roles: [cluster]
  tasks:
    - name: Set labels and taints
      node_marks:
        nodes: "{{ probe_plan.marks }}"
        needs_pod_cidrs: "{{ pod_network == 'bridge' }}"
        timeout: "{{ wait_seconds }}"
      register: labelled

- name: Set up the pod network
  hosts: needs_routes
  roles: [cluster, pod_network]

- name: Wait for the new kubelets' certificates
  hosts: needs_init:needs_join
  roles: [cluster]
  tasks: *await_certificate

- name: Fetch the kubeconfig
  hosts: kubeconfig_source
  roles: [cluster, kubeconfig]

- name: Check the cluster
  hosts: runs_cluster_tasks
  roles: [cluster]
  tasks:
    - name: Record what was applied
      applied_record:
        digests: "{{ cluster_digests }}"
        hosts: "{{ probe_plan.recorded_hosts }}"

    - name: Delete pods that have an address from their node's earlier pod CIDR
      stranded_pods_absent:
        allow_destroy: "{{ allow_destroy }}"
      when: pod_network == 'bridge'

    - name: Restart kube-proxy and CoreDNS after a restore
      addons_restarted:
        timeout: "{{ wait_seconds }}"
      when: "'restarts_addons' in group_names"

    - name: Wait until the nodes are Ready and CoreDNS is available
      cluster_ready:
        nodes: "{{ probe_state.inspected_hosts | map('extract', probe_state.node_names) }}"
        spreads_dns: "{{ probe_plan.spreads_dns }}"
        timeout: "{{ wait_seconds }}"
      when: wait_for_ready | bool and probe_plan.installs_pod_network

- name: Remove workers
  hosts: removes_nodes_last
  roles:
    - role: cluster
    - role: retire
      vars:
        retire_nodes: "{{ probe_plan.remove_last }}"

- name: Delete the routes to the removed workers
  hosts: needs_route_cleanup
  roles:
    - role: cluster
    - role: pod_network
      vars:
        pod_network_removed_nodes: "{{ probe_plan.remove_last | map(attribute='name') }}"

- name: Finish
  hosts: runs_cluster_tasks
  roles: [cluster]
  tasks:
    - name: Delete the records of the removed hosts
      applied_record:
        hosts: "{{ probe_plan.recorded_hosts }}"
        prune: true

    - name: Show the next version on the upgrade path
      ansible.builtin.debug:
        msg: The cluster is at {{ cluster_version }}. Run up.yml again for {{ cluster_path[1] }}.
      when: cluster_path | length > 1

- name: Take the first scheduled backup
  hosts: needs_scheduled_backup
  tasks:
    - name: Take a backup, as the timer will
      scheduled_backup:
