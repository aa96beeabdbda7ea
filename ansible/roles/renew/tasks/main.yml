---
- name: Issue a client certificate for the kubelet
  ansible.builtin.command: >-
    kubeadm kubeconfig user --config {{ cluster_kubeadm_file }}
    --org system:nodes --client-name system:node:{{ ansible_facts.node.record.name }}
  delegate_to: "{{ probe_survey.lead }}"
  throttle: 8
  register: renew_identity
  changed_when: false
  no_log: true
  when: inventory_hostname in probe_plan.new_identities

- name: Renew, restart, and check what is served
  certificates_renew:
    config: "{{ cluster_kubeadm_file }}"
    kubelet_identity: "{{ renew_identity.stdout | default(omit) }}"
    kubelet_port: "{{ cluster_kubelet_settings.port | default(10250) }}"
    timeout: "{{ wait_seconds }}"
