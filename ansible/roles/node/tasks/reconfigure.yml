---
- name: Reconfigure the control plane
  control_plane_update:
    config: "{{ cluster_kubeadm_file }}"
    digest: "{{ cluster_kubeadm_digest }}"
    etcd_digest: "{{ cluster_etcd_digest }}"
    timeout: "{{ wait_seconds }}"
