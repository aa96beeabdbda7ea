---
# A service is a set of files, and a systemd unit to restart when they change. See
# library/managed_services.py. Hosts store the services' names, so a name must not change.

cluster_kernel_files:
  - path: /etc/sysctl.d/99-terrakeel.conf
    content: |
      net.ipv4.ip_forward = 1
      net.bridge.bridge-nf-call-iptables = 1
  - path: /etc/systemd/system/terrakeel-kernel.service
    content: "{{ lookup('template', 'kernel.service.j2') }}"

cluster_refuses_swap: "{{ cluster_kubelet_settings.failSwapOn | default(true) }}"
cluster_swap_off: /bin/sh -c '! grep -q ^/ /proc/swaps || swapoff --all'
cluster_no_swap_files:
  # An empty unit file masks the unit. Otherwise the start of any service turns zram swap on again.
  # The file is not in /etc, so that a reset leaves an administrator's own mask alone.
  - path: /usr/local/lib/systemd/system/swap.target
    content: ""
  # For swap that a service of its own turns on, as zram-tools does.
  - path: /etc/systemd/system/kubelet.service.d/20-terrakeel-swap.conf
    content: |
      [Service]
      ExecStartPre={{ cluster_swap_off }}

# containerd reads the trusted certificates only when it starts.
cluster_containerd_unit_files:
  - path: /etc/systemd/system/containerd.service.d/20-terrakeel.conf
    content: "{{ lookup('template', 'containerd.conf.j2') }}"

cluster_services: "{{ cluster_node_services + cluster_control_plane_services + cluster_upkeep_services }}"

cluster_node_services:
  - "{{ cluster_trust_service }}"

  - name: NetworkManager
    wanted: "{{ ' network-manager ' in ' ' ~ ansible_facts.node.packages ~ ' ' }}"
    command: systemctl try-reload-or-restart NetworkManager.service || ! systemctl is-active NetworkManager.service
    files:
      - path: /etc/NetworkManager/conf.d/terrakeel.conf
        content: "{{ lookup('template', 'network-manager.conf.j2') }}"

  - name: the kernel
    unit: terrakeel-kernel
    files: "{{ cluster_kernel_files + (cluster_no_swap_files if cluster_refuses_swap else []) }}"

  - name: containerd
    unit: containerd
    # containerd starts even if its CRI plugin has rejected the configuration.
    health_command: ctr plugins list id==cri | grep -qw ok
    backup: true
    lasting: true
    files: >-
      {{ ansible_facts.node.containerd | containerd_files(containerd_settings, registry_mirrors, cluster_registry_auths)
      + (cluster_containerd_unit_files if cluster_has_proxy or trusted_certificates else []) }}

  - name: the virtual IP
    unit: terrakeel-virtual-ip
    wanted: "{{ cluster_is_control_plane and api_virtual_ip != '' }}"
    files:
      - path: /etc/keepalived/terrakeel.conf
        content: "{{ lookup('template', 'keepalived.conf.j2') }}"
      - path: /etc/systemd/system/terrakeel-virtual-ip.service
        content: "{{ lookup('template', 'virtual-ip.service.j2') }}"

  - name: the Service route
    unit: terrakeel-service-route
    wanted: "{{ not ansible_facts.node.has_default_route }}"
    files:
      - path: /etc/systemd/system/terrakeel-service-route.service
        content: "{{ lookup('template', 'service-route.service.j2') }}"

  - "{{ cluster_api_name_service }}"

  - name: the kubelet
    unit: kubelet
    # kubeadm starts it for the first time.
    started: "{{ probe_state.host_states[inventory_hostname] == 'member' }}"
    health_port: "{{ cluster_kubelet_settings.healthzPort | default(10248) }}"
    files:
      - path: /etc/kubernetes/kubelet.conf.d/50-terrakeel.conf
        content: "{{ lookup('template', 'kubeadm/kubelet.yaml.j2') }}"
        mode: "0600"
      - path: /etc/default/kubelet
        content: >
          KUBELET_EXTRA_ARGS=--config-dir=/etc/kubernetes/kubelet.conf.d
          --hostname-override={{ cluster_node_name }} --node-ip={{ ansible_facts.node.address }}

cluster_api_name_service:
  name: the API's name
  unit: terrakeel-api-name
  files:
    - path: /usr/local/sbin/terrakeel-api-name
      content: "{{ lookup('template', 'api-name.sh.j2') }}"
      mode: "0755"
    - path: /etc/systemd/system/terrakeel-api-name.service
      content: "{{ lookup('template', 'api-name.service.j2') }}"

# These need the pod CIDRs, which the Nodes get when they register.
cluster_bridge_services:
  - name: the pod routes
    unit: terrakeel-pod-routes
    files:
      - path: /usr/local/sbin/terrakeel-pod-routes
        content: "{{ lookup('template', 'pod-routes.sh.j2') }}"
        mode: "0755"
      - path: /etc/systemd/system/terrakeel-pod-routes.service
        content: "{{ lookup('template', 'pod-routes.service.j2') }}"

  - name: the pod bridge
    files:
      - path: /etc/cni/net.d/10-terrakeel.conflist
        content: "{{ lookup('template', 'bridge.yaml.j2') | from_yaml | to_nice_json }}"
