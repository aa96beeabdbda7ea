---
- name: Delete the Nodes that earlier machines or attempts left behind
  ansible.builtin.command:
    argv: "{{ ['kubectl', 'delete', 'node', '--ignore-not-found'] + probe_plan.stale_nodes }}"
  environment: "{{ cluster_admin_environment }}"
  delegate_to: "{{ probe_state.primary }}"
  run_once: true
  changed_when: true
  when: probe_plan.stale_nodes | length > 0

# This comes first, so that a host is known even if this run fails and the inventory then drops it.
- name: Record the hosts in the cluster
  applied_record:
    hosts: "{{ probe_plan.recorded_hosts }}"
  delegate_to: "{{ probe_state.primary }}"
  run_once: true

# These are only ever passed as no_log arguments, so that no later task has to hide its errors.
- name: Generate a token and a certificate key
  ansible.builtin.set_fact:
    join_secrets:
      token: >-
        {{ lookup('password', '/dev/null', chars=['ascii_lowercase', 'digits'], length=6) }}.{{
        lookup('password', '/dev/null', chars=['ascii_lowercase', 'digits'], length=16) }}
      certificate_key: "{{ lookup('password', '/dev/null', chars=['abcdef', 'digits'], length=64) }}"
  run_once: true
  no_log: true

- name: Read the key that encrypts Secrets, and your own files in the pki directory
  custom_files:
  delegate_to: "{{ probe_state.primary }}"
  run_once: true
  register: join_custom
  no_log: true
  when: probe_plan.new_etcd_members | length > 0

- name: Join
  block:
    - name: Create the join credentials
      join_credentials:
        token: "{{ join_secrets.token }}"
        certificate_key: "{{ join_secrets.certificate_key if probe_plan.new_etcd_members else omit }}"
        config: "{{ cluster_kubeadm_file }}"
      delegate_to: "{{ probe_state.primary }}"
      run_once: true

    - name: Join control plane nodes, one at a time
      kubeadm: &join
        action: join
        config: "{{ lookup('template', 'kubeadm/join.yaml.j2') }}"
        ca_certificate: "{{ lookup('file', cluster_ca_file) }}"
        token: "{{ join_secrets.token }}"
        certificate_key: "{{ join_secrets.certificate_key if cluster_is_control_plane else omit }}"
        custom_files: "{{ join_custom.files if cluster_is_control_plane else omit }}"
        record: "{{ cluster_record }}"
      throttle: 1
      when: cluster_is_control_plane

    - name: Point the new control plane nodes at their own API servers
      managed_services:
        services: ["{{ cluster_api_name_service }}"]
      vars:
        cluster_is_joining: false
      when: cluster_is_control_plane

    - name: Join workers
      kubeadm: *join
      when: not cluster_is_control_plane

  always:
    - name: Delete the token and the uploaded certificates
      join_credentials:
        state: absent
      delegate_to: "{{ probe_state.primary }}"
      run_once: true
