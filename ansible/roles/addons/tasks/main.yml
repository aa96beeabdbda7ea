---
- name: Apply what has changed or gone missing
  environment: "{{ cluster_admin_environment }}"
  block:
    - name: Delete join credentials that an interrupted run left
      join_credentials:
        state: absent
      when: "'credentials' in probe_plan.outdated_addons"

    # Control plane nodes that join later take their settings from this ConfigMap.
    - name: Upload the cluster configuration
      ansible.builtin.command: kubeadm init phase upload-config kubeadm --config {{ cluster_kubeadm_file }}
      changed_when: true
      when: "'kubeadm' in probe_plan.outdated_addons"

    - name: Reconfigure kube-proxy
      ansible.builtin.command: "{{ item }}"
      loop:
        - kubeadm init phase addon kube-proxy --config {{ cluster_kubeadm_file }}
        - kubectl --namespace kube-system rollout restart daemonset/kube-proxy
      changed_when: true
      when: "'kube-proxy' in probe_plan.outdated_addons"

    - name: Apply CoreDNS
      ansible.builtin.command: kubeadm init phase addon coredns --config {{ cluster_kubeadm_file }}
      changed_when: true
      when: "'coredns' in probe_plan.outdated_addons"

    - name: Install Calico
      ansible.builtin.include_tasks: calico.yml
      when: "'calico' in probe_plan.outdated_addons"
