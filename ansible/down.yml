---
# Resets the hosts of this cluster, which deletes all that it holds. Packages and images stay.
#   -e skip_unreachable=true    goes on without the hosts that do not answer
- name: Probe the hosts
  ansible.builtin.import_playbook: probe.yml
  vars:
    probe_purpose: down

- name: Reset the hosts
  hosts: needs_reset
  roles: [cluster]
  tasks:
    - name: Reset the host
      node_reset:
        ca: "{{ probe_survey.ca }}"
        api_name: "{{ cluster_api_name }}"

- name: Forget the cluster
  hosts: forgets_cluster
  roles: [cluster]
  tasks:
    - name: Remove the kubeconfig and the CA certificate
      local_file:
        path: "{{ item }}"
        state: absent
      loop:
        - "{{ cluster_kubeconfig_file }}"
        - "{{ cluster_ca_file }}"
