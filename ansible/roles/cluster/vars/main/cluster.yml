---
# Values derived from the settings. The probe compares each host with them, and the other roles
# apply them, so the plan and the run cannot disagree.

cluster_ca_file: "{{ playbook_dir }}/ca.crt"
cluster_kubeconfig_file: "{{ playbook_dir | dirname }}/kubeconfig"
cluster_kubeadm_file: /etc/kubernetes/kubeadm.yaml
cluster_is_control_plane: "{{ 'control_plane' in group_names }}"
cluster_is_joining: "{{ 'needs_join' in group_names }}"
cluster_nodes: "{{ probe_state.nodes }}"
cluster_node_name: "{{ probe_state.node_names[inventory_hostname] }}"

# A run upgrades the cluster by at most one minor version.
cluster_published: "{{ probe_published.versions | default([]) }}"
cluster_path: "{{ probe_state.live | upgrade_path(kubernetes_version, cluster_published) }}"
cluster_version: "{{ cluster_path[0] }}"

# Nodes reach the API by this hostname, so the address behind it can change.
cluster_api_name: api.terrakeel.internal
cluster_api_port: "{{ api_load_balancer_port if api_load_balancer and not api_virtual_ip else 6443 }}"
cluster_api_address: >-
  {{ api_virtual_ip or api_load_balancer or probe_state.addresses[groups.control_plane[0]] }}
cluster_api_url: https://{{ api_public_address or cluster_api_address }}:{{ cluster_api_port }}
# A passthrough load balancer sends a backend's connections back to that backend, ready or not.
# So a control plane node uses its own API server, and the primary's while it joins.
cluster_api_target: >-
  {{ probe_state.addresses[probe_state.primary if cluster_is_joining else inventory_hostname]
  if cluster_is_control_plane and cluster_api_port | int == 6443 else cluster_api_address }}

cluster_encapsulation: >-
  {{ {'calico': calico_encapsulation, 'bridge': bridge_encapsulation, 'cilium': 'vxlan', 'none': 'none'}[pod_network] }}
cluster_pod_mtu: "{{ probe_state.mtu - {'vxlan': 50, 'ipip': 20, 'none': 0}[cluster_encapsulation] }}"
cluster_calico_mtu: "{{ calico_mtu | int or cluster_pod_mtu }}"
# kubeadm would give every node the first node's resolvConf, whatever its distribution.
cluster_kubelet_settings: >-
  {{ {'resolvConf': ansible_facts.node.resolv_conf, 'tlsCipherSuites': cluster_cipher_suites}
  | combine({'serverTLSBootstrap': true} if verify_kubelets | bool else {})
  | combine(kubelet_settings, node_kubelet_settings, recursive=true) }}
cluster_proxy_metrics_port: >-
  {{ kube_proxy_settings.metricsBindAddress | default('') | regex_findall(':([0-9]+)$') | first | default(10249) }}
cluster_keeps_cgroup_v1: >-
  {{ ansible_facts.node.cgroup_version == 1 and cluster_kubelet_settings.failCgroupV1 | default(true) is false }}

# A host records these when it joins, and they cannot change. Hosts and backups store the keys.
cluster_fixed:
  pod range: "{{ pod_cidr }}"
  service range: "{{ service_cidr }}"
  pod network: "{{ pod_network ~ ('' if cluster_encapsulation == 'none' else ' with ' ~ cluster_encapsulation) }}"
  API endpoint: "{{ cluster_api_name }}:{{ cluster_api_port }}"

cluster_record:
  name: "{{ cluster_node_name }}"
  role: "{{ 'control plane' if cluster_is_control_plane else 'worker' }}"
  address: "{{ ansible_facts.node.address }}"
  endpoint: "{{ cluster_fixed['API endpoint'] }}"
  fixed: "{{ cluster_fixed }}"
  digest: "{{ cluster_kubeadm_digest }}"
  etcd_digest: "{{ cluster_etcd_digest }}"

cluster_digests:
  kubeadm: "{{ cluster_kubeadm_digest }}"
  kube-proxy: "{{ lookup('template', 'kubeadm/kube-proxy.yaml.j2') | digest }}"
  calico: >-
    {{ (calico_manifest_sha256 ~ lookup('template', 'calico-kustomization.yaml.j2')) | digest
    if pod_network == 'calico' else '' }}
  playbooks: "{{ playbook_dir | playbooks_digest }}"
