---
# The packages, and how hosts reach their sources.

cluster_held_packages: [kubeadm, kubectl, kubelet]
cluster_other_packages: >-
  {{ [ansible_facts.node.containerd.package, 'conntrack', 'iptables']
  + (['age'] if backup_recipients and cluster_is_control_plane else [])
  + (['nftables'] if kube_proxy_settings.mode | default('') == 'nftables' else [])
  + (['curl', 'keepalived'] if api_virtual_ip and cluster_is_control_plane else []) }}
cluster_containerd_minimum: "{{ kubernetes_version | containerd_minimum(containerd_minimums) }}"

cluster_package_source:
  name: the package source
  lasting: true
  files:
    - path: /etc/apt/sources.list.d/kubernetes.list
      content: |
        deb [signed-by=/etc/apt/keyrings/kubernetes.asc] {{ cluster_repository }}/ /
cluster_repository: "{{ cluster_version | package_repository(kubernetes_package_mirror) }}"
cluster_key_repositories: "{{ cluster_version | key_repositories(kubernetes_package_mirror) }}"

cluster_registry_auths: "{{ registry_credentials | registry_auths }}"

cluster_has_proxy: "{{ proxy_http != '' or proxy_https != '' }}"
# No node's address is in it, so that a new node changes no other.
cluster_no_proxy: >-
  {{ (['localhost', '127.0.0.1', '.svc', '.cluster.local', cluster_api_name, api_virtual_ip, api_load_balancer,
  pod_cidr, service_cidr] + proxy_exceptions) | select | join(',') }}
# The environment of a task that downloads, and of one that calls only the cluster.
cluster_download_environment: >-
  {{ {'http_proxy': proxy_http, 'https_proxy': proxy_https, 'no_proxy': cluster_no_proxy} if cluster_has_proxy else {} }}
cluster_direct_environment: {http_proxy: "", https_proxy: "", HTTP_PROXY: "", HTTPS_PROXY: ""}
cluster_admin_environment: "{{ cluster_direct_environment | combine({'KUBECONFIG': '/etc/kubernetes/admin.conf'}) }}"

cluster_trust_service:
  name: the trusted certificates
  wanted: "{{ trusted_certificates | length > 0 }}"
  command: update-ca-certificates
  lasting: true
  files: "{{ trusted_certificates | certificate_files }}"
