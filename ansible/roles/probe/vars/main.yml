---
# The inputs of the plan: the desired state of the cluster, and of each host.
probe_settings:
  purpose: "{{ probe_purpose }}"
  extra: "{{ probe_extra | default({}) }}"
  approved: "{{ probe_approved }}"
  after_recovery: "{{ probe_after_recovery }}"
  skip_unreachable: "{{ skip_unreachable | bool }}"
  allow_destroy: "{{ allow_destroy }}"
  is_preview: "{{ is_preview | bool }}"
  cluster_name: "{{ cluster_name }}"
  version: "{{ kubernetes_version }}"
  path: "{{ cluster_path }}"
  published: "{{ cluster_published }}"
  removed_host_results: "{{ probe_removed_hosts.results | default([]) if probe_inspects_removed_hosts else [] }}"
  machines_are_deleted: "{{ machines_are_deleted | bool }}"
  nodes_to_remove: "{{ (nodes | default('')).split(',') }}"
  pod_network: "{{ pod_network }}"
  encapsulation: "{{ cluster_encapsulation }}"
  calico_mtu: "{{ calico_mtu | int if pod_network == 'calico' else 0 }}"
  pod_mtu: "{{ cluster_pod_mtu }}"
  needs_one_subnet: "{{ pod_network == 'bridge' and bridge_encapsulation == 'none' }}"
  virtual_ip: "{{ api_virtual_ip }}"
  load_balancer: "{{ api_load_balancer }}"
  fixed: "{{ cluster_fixed }}"
  containerd_minimum: "{{ cluster_containerd_minimum }}"
  registry_credentials: "{{ registry_credentials }}"
  encryption_config: "{{ cluster_encryption_config }}"
  verify_kubelets: "{{ verify_kubelets | bool }}"
  encrypts_backups: "{{ backup_recipients | length > 0 }}"
  backup_digest: "{{ cluster_backup_settings | digest if backup_schedule else '' }}"
  kubeconfig: "{{ cluster_kubeconfig_file | kubeconfig_summary }}"
  api_url: "{{ cluster_api_url if probe_can_compare else '' }}"
  digests: "{{ cluster_digests if probe_can_compare else {} }}"

probe_wanted_here:
  held_packages: "{{ cluster_held_packages }}"
  other_packages: "{{ cluster_other_packages }}"
  package_source: "{{ [cluster_package_source] | service_digests }}"
  renewed_key: "{{ {'is_found': probe_key.is_valid | default(false), 'error': probe_key.msg | default('')} }}"
  blocked_ports: "{{ probe_ports.blocked if inventory_hostname in probe_state.ports_to_test and probe_purpose == 'up' else [] }}"
  kubelet_settings: "{{ cluster_kubelet_settings }}"
  marks:
    # kubeadm sets this label only once, and a Node that registers again lacks it.
    labels: >-
      {{ node_labels | combine({'node-role.kubernetes.io/control-plane': ''} if cluster_is_control_plane else {}) }}
    taints: "{{ node_taints }}"
    instance: "{{ node_instance_id | string }}"
  services: "{{ cluster_services | service_digests if probe_compares_files else {} }}"
  bridge_services: >-
    {{ cluster_bridge_services | service_digests
    if probe_compares_files and pod_network == 'bridge' and cluster_node_name in cluster_nodes else {} }}

# The templates need the addresses of all control plane nodes.
probe_can_compare: "{{ probe_purpose == 'up' and probe_state.can_render_templates }}"
probe_compares_files: "{{ probe_can_compare and probe_state.host_states[inventory_hostname] == 'member' }}"

probe_minors: "{{ probe_state.live | minors_ahead(kubernetes_version) if probe_purpose == 'up' else [] }}"
probe_inspects_removed_hosts: >-
  {{ probe_purpose == 'up' and probe_state.removed_hosts | length > 0 and not machines_are_deleted | bool }}
