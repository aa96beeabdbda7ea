---
# Fetches the admin kubeconfig to ../kubeconfig. It needs one reachable control plane node.
# With these, it instead issues a certificate for one person, and writes a kubeconfig with that:
#   -e '{"kubeconfig_user": {"name": "jo", "groups": ["shop"], "seconds": 28800, "path": "/tmp/jo"}}'
- name: Probe the control plane nodes
  hosts: control_plane
  roles:
    - role: cluster
    - role: probe
      vars:
        probe_purpose: kubeconfig

- name: Fetch the kubeconfig
  hosts: kubeconfig_source
  roles: [cluster]
  tasks:
    - name: Fetch
      ansible.builtin.include_role:
        name: kubeconfig
        tasks_from: "{{ 'user' if kubeconfig_user is defined else 'main' }}"
