---
# The flags, files and volumes of the control plane's components.

cluster_cipher_suites:
  - TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256
  - TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384
  - TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305
  - TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
  - TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
  - TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305

cluster_api_server_defaults:
  audit-log-maxage: "30"
  audit-log-maxbackup: "10"
  audit-log-maxsize: "100"
  audit-log-path: /var/log/kubernetes/audit/audit.log
  audit-policy-file: /etc/kubernetes/files/audit-policy.yaml
  encryption-provider-config: /etc/kubernetes/pki/terrakeel-encryption.json
  profiling: "false"
  # An API server that waited for its watches would be killed after 30 s, and serve nothing meanwhile.
  shutdown-watch-termination-grace-period: 10s
  tls-cipher-suites: "{{ cluster_cipher_suites | join(',') }}"

# On a running cluster this waits until every kubelet has a signed certificate.
cluster_kubelet_authority: >-
  {{ {'kubelet-certificate-authority': '/etc/kubernetes/pki/ca.crt'}
  if verify_kubelets | bool and probe_state.verifies_kubelets else {} }}
cluster_encryption_config: >-
  {{ (cluster_api_server_defaults | combine(api_server_arguments))['encryption-provider-config'] }}

cluster_flags:
  apiServer: "{{ cluster_api_server_defaults | combine(cluster_kubelet_authority, api_server_arguments) }}"
  controllerManager: "{{ {'profiling': 'false'} | combine(controller_manager_arguments) }}"
  scheduler: "{{ {'profiling': 'false'} | combine(scheduler_arguments) }}"

# For an OIDC issuer and for webhooks outside the cluster. Kubelets and pods are called by address.
cluster_api_server_environment: >-
  {{ {'HTTP_PROXY': proxy_http, 'HTTPS_PROXY': proxy_https, 'NO_PROXY': '0.0.0.0/0,' ~ cluster_no_proxy}
  if cluster_has_proxy else {} }}

cluster_component_files: >-
  {{ {'audit-policy.yaml': lookup('template', 'audit-policy.yaml.j2')}
  | combine({'trusted-certificates.crt': trusted_certificates | join} if trusted_certificates else {}, control_plane_files) }}
# A new name for new contents restarts the components, and leaves the old files for a rollback.
cluster_files_directory: "/etc/kubernetes/terrakeel/files-{{ (cluster_component_files | inline_yaml | digest)[:12] }}"

# kubeadm has no setting for etcd's volumes, so they are a patch.
cluster_etcd_volumes: "{{ 'etcd' | extra_volumes(etcd_arguments, control_plane_volumes, cluster_files_directory) }}"
cluster_patches_directory: /etc/kubernetes/terrakeel/patches
cluster_etcd_patch:
  - path: "{{ cluster_patches_directory }}/etcd+strategic.yaml"
    content: "{{ lookup('template', 'kubeadm/etcd-patch.yaml.j2') }}"

cluster_etcd_digest: >-
  {{ [etcd_arguments, cluster_etcd_volumes] | inline_yaml | digest if etcd_arguments or cluster_etcd_volumes else '' }}
cluster_kubeadm_digest: "{{ (lookup('template', 'kubeadm/cluster.yaml.j2') ~ cluster_etcd_digest) | digest }}"

cluster_files_service:
  name: the control plane's files
  wanted: "{{ cluster_is_control_plane }}"
  keeps_old: true
  files: >-
    {{ cluster_component_files | files_in(cluster_files_directory, '0600') + (cluster_etcd_patch if cluster_etcd_volumes else [])
    if cluster_is_control_plane else [] }}

cluster_control_plane_services:
  - "{{ cluster_files_service }}"

  - name: kubeadm
    wanted: "{{ cluster_is_control_plane }}"
    files:
      - path: "{{ cluster_kubeadm_file }}"
        content: "{{ lookup('template', 'kubeadm/control-plane.yaml.j2') if cluster_is_control_plane else '' }}"
