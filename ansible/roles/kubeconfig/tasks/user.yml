---
- name: Issue a client certificate
  ansible.builtin.command:
    argv: >-
      {{ ['kubeadm', 'kubeconfig', 'user', '--config', cluster_kubeadm_file, '--client-name=' ~ kubeconfig_user.name,
      '--validity-period=' ~ kubeconfig_user.seconds ~ 's'] + kubeconfig_user.groups | map('regex_replace', '^', '--org=') | list }}
    expand_argument_vars: false
  register: kubeconfig_issued
  changed_when: true
  no_log: true

- name: Save the kubeconfig
  local_file:
    path: "{{ kubeconfig_user.path }}"
    content: "{{ kubeconfig_issued.stdout | kubeconfig_for(cluster_name, cluster_api_url) }}"
    mode: "0600"
  no_log: true
