---
- name: Issue a client certificate for the kubelet
  ansible.builtin.command: >-
    kubeadm kubeconfig user --config {{ cluster_kubeadm_file }}
    --org system:nodes --client-name system:node:{{ ansible_facts.node.record.name }}
  delegate_to: "{{ probe_state.primary }}"
  throttle: 8
  register: renew_kubeconfig
  changed_when: false
  no_log: true
  when: inventory_hostname in probe_plan.new_kubelet_certificates

- name: Renew the certificates, restart their servers, and check them
  certificates_renew:
    config: "{{ cluster_kubeadm_file }}"
    kubelet_kubeconfig: "{{ renew_kubeconfig.stdout | default(omit) }}"
    kubelet_port: "{{ cluster_kubelet_settings.port | default(10250) }}"
    has_approver: "{{ probe_plan.has_approver }}"
    timeout: "{{ wait_seconds }}"
