---
argument_specs:
  # Only the probe uses this entry point, since Ansible would validate `main` again in every play.
  validate:
    short_description: The settings of the cluster, which defaults/main.yml describes
    options:
      cluster_name: {type: str, required: true}
      kubernetes_version: {type: str, required: true}
      pod_cidr: {type: str}
      service_cidr: {type: str}
      pod_network: {type: str, choices: [bridge, calico, cilium, none]}
      calico_encapsulation: {type: str, choices: [ipip, vxlan]}
      bridge_encapsulation: {type: str, choices: [none, vxlan]}
      calico_manifest_url: {type: str}
      calico_manifest_sha256: {type: str}
      calico_mtu: {type: int}
      api_virtual_ip: {type: str}
      api_load_balancer: {type: str}
      api_load_balancer_port: {type: int}
      api_public_address: {type: str}
      api_extra_names: {type: list}
      kubernetes_package_mirror: {type: str}
      registry_mirrors: {type: dict}
      registry_credentials: {type: dict}
      containerd_package_mirror: {type: str}
      containerd_minimums: {type: dict}
      proxy_http: {type: str}
      proxy_https: {type: str}
      proxy_exceptions: {type: list}
      trusted_certificates: {type: list}
      containerd_settings: {type: dict}
      kubelet_settings: {type: dict}
      kube_proxy_settings: {type: dict}
      api_server_arguments: {type: dict}
      controller_manager_arguments: {type: dict}
      scheduler_arguments: {type: dict}
      etcd_arguments: {type: dict}
      control_plane_files: {type: dict}
      control_plane_volumes: {type: dict}
      verify_kubelets: {type: bool}
      backup_schedule: {type: str, choices: ["", hourly, daily, weekly]}
      backup_keep: {type: int}
      backup_recipients: {type: list}
      backup_copy_command: {type: str}
      node_labels: {type: dict}
      node_taints: {type: list}
      node_kubelet_settings: {type: dict}
      node_instance_id: {type: str}
      machines_are_deleted: {type: bool}
      ssh_wait_seconds: {type: int}
      wait_seconds: {type: int}
      wait_for_ready: {type: bool}
      skip_unreachable: {type: bool}
      allow_destroy: {type: list}
      is_preview: {type: bool}
