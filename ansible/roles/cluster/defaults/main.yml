---
# The settings. cluster_name and kubernetes_version (such as "1.34.3") have no default.

# These are fixed once the cluster exists.
pod_cidr: 10.244.0.0/16
service_cidr: 10.96.0.0/12
pod_network: calico # or bridge; or cilium or none, which these playbooks do not install
calico_encapsulation: vxlan # or ipip
bridge_encapsulation: none # or vxlan, if the nodes are not in one subnet

calico_manifest_url: >-
  https://raw.githubusercontent.com/projectcalico/calico/v3.32.1/manifests/{{
  'calico-vxlan.yaml' if calico_encapsulation == 'vxlan' else 'calico.yaml' }}
calico_manifest_sha256: >-
  {{ 'c2ab4f9a4ecde01d66e6f040d6745cd7f174d5ded573164c809ffb9f40a9d566'
  if calico_encapsulation == 'vxlan'
  else 'a1df919d9721cf667accdc3e72848911b0cb25cfab7d2478ad0c996302c95744' }}
calico_mtu: 0 # 0 means the smallest MTU of the nodes, minus the encapsulation's overhead

# Several control plane nodes need a virtual IP or a load balancer (an address or a DNS name).
api_virtual_ip: ""
api_load_balancer: ""
api_load_balancer_port: 6443
api_public_address: "" # for the kubeconfig, if you reach the API at another address than the nodes
api_extra_names: [] # for the API server's certificate

kubernetes_package_mirror: https://pkgs.k8s.io
registry_mirrors: {} # maps a registry's host, or "*", to a URL
# Maps a registry's host to a `username`, and to the `password_variable` in your environment.
registry_credentials: {}
containerd_package_mirror: https://download.docker.com
# From each Kubernetes version on, the oldest containerd that supports it.
containerd_minimums: {"1.35": 1.7.28, "1.36": 2.2.0}

proxy_http: ""
proxy_https: ""
proxy_exceptions: [] # for NO_PROXY, besides the cluster's own names and CIDRs
trusted_certificates: [] # further CAs for the hosts, each as PEM

containerd_settings: {} # for the CRI plugin
kubelet_settings: {}
kube_proxy_settings: {}
api_server_arguments: {}
controller_manager_arguments: {}
scheduler_arguments: {}
etcd_arguments: {}
control_plane_files: {} # maps a name in /etc/kubernetes/files to its text
control_plane_volumes: {} # maps a path to the `components` that mount it, and whether it is `writable`
verify_kubelets: true # false leaves the kubelets' serving certificates to your own settings

backup_schedule: "" # hourly, daily or weekly
backup_keep: 7
backup_recipients: [] # public keys of age
backup_copy_command: "" # a shell script that gets the archive as $1

# Per host or group. node_address may also be set, to the IPv4 address that the cluster uses.
node_labels: {}
node_taints: >-
  {{ [{'key': 'node-role.kubernetes.io/control-plane', 'effect': 'NoSchedule'}]
  if 'control_plane' in group_names and groups.workers | default([]) else [] }}
node_kubelet_settings: {} # overrides kubelet_settings
node_instance_id: "" # changes when the machine is re-created, which makes its old Node stale

# True if something else deletes the machines. Then only retire.yml removes a node that still runs.
machines_are_deleted: false

ssh_wait_seconds: 0 # for SSH and cloud-init on new machines
wait_seconds: 600
wait_for_ready: true
skip_unreachable: false

# The pods with no controller that a drain may delete, each as pod/NAMESPACE/NAME.
allow_destroy: []
is_preview: false # true makes probe.yml only list other such pods in its report, and not fail
