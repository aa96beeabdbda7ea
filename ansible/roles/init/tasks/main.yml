---
# The CA identifies the cluster. It is installed only after its certificate is saved locally, so an
# interrupted run never leaves a host that the next run would take for another cluster's.
- name: Create the certificate authority
  cluster_ca:
    config: "{{ lookup('template', 'kubeadm/control-plane.yaml.j2') }}"
    keep: "{{ probe_state.ca }}"
  register: init_ca

- name: Save its certificate as ca.crt
  local_file:
    path: "{{ cluster_ca_file }}"
    content: "{{ init_ca.certificate }}"

- name: Run kubeadm init
  kubeadm:
    action: init
    config: "{{ lookup('template', 'kubeadm/control-plane.yaml.j2') }}"
    ca_certificate: "{{ init_ca.certificate }}"
    record: "{{ cluster_record }}"

# The kubelet's serving certificate is approved only for a recorded address.
- name: Record the hosts in the cluster
  applied_record:
    hosts: "{{ probe_plan.recorded_hosts }}"
