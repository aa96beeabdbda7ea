---
- name: Check the settings
  ansible.builtin.import_role:
    name: cluster
    tasks_from: validate

# A host that fails here stays in the play, so that the plan can report all problems together.
- name: Wait for SSH
  ansible.builtin.wait_for_connection:
    timeout: "{{ ssh_wait_seconds }}"
    sleep: 2
  throttle: 8
  failed_when: false
  when: ssh_wait_seconds | int > 0

- name: Inspect the host
  node_facts:
    address: "{{ node_address | default('') }}"
    ssh_address: "{{ ansible_host | default(inventory_hostname) }}"
    virtual_ip: "{{ api_virtual_ip if cluster_is_control_plane else '' }}"
    api_address: "{{ api_virtual_ip or api_load_balancer }}"
    encryption_config: "{{ cluster_encryption_config }}"
    cloud_init_wait: "{{ ssh_wait_seconds }}"
    api_wait: "{{ wait_seconds if probe_after_recovery else 0 }}"
  # A jump host's sshd drops new connections once ten are logging in.
  throttle: 8
  register: probe_result
  ignore_errors: true
  ignore_unreachable: true

- name: Identify the OS of a host that could not be inspected
  ansible.builtin.raw: cat /etc/os-release
  become: false
  register: probe_os_release
  changed_when: false
  failed_when: false
  check_mode: false
  ignore_unreachable: true
  when: probe_result is failed and probe_result is not unreachable

- name: Work out the state of the cluster
  ansible.builtin.set_fact:
    probe_state: "{{ hostvars | cluster_state(ansible_play_hosts_all, cluster_ca_file) }}"
  run_once: true

- name: Look up the published versions on the upgrade path
  published_versions:
    repositories: "{{ probe_minors | map('package_repository', kubernetes_package_mirror) }}"
  environment: "{{ cluster_download_environment }}"
  delegate_to: "{{ probe_state.primary }}"
  run_once: true
  register: probe_published
  when: probe_minors | length > 0

- name: Inspect the hosts that were removed from the inventory
  ansible.builtin.include_tasks: removed_hosts.yml
  run_once: true
  when: probe_inspects_removed_hosts

# A failure here is only a warning in the plan, because a mirror that is down must not stop a repair.
- name: Look for a renewed signing key
  signing_key:
    repositories: "{{ cluster_key_repositories }}"
    check_only: true
  environment: "{{ cluster_download_environment }}"
  register: probe_key
  check_mode: false
  ignore_errors: true
  when:
    - probe_purpose == 'up' and probe_state.host_states[inventory_hostname] == 'member'
    - not ansible_facts.node.has_valid_key

- name: Try the ports that a firewall may block
  blocked_ports:
    targets: "{{ probe_state.ports_to_test[inventory_hostname] }}"
  register: probe_ports
  when: probe_purpose == 'up' and inventory_hostname in probe_state.ports_to_test

- name: Work out the desired state of the host
  ansible.builtin.set_fact:
    probe_wanted: "{{ probe_wanted_here }}"
  when: probe_purpose in ['up', 'restore'] and inventory_hostname in probe_state.inspected_hosts

- name: Gather the facts that only this playbook needs
  ansible.builtin.include_tasks: "{{ probe_purpose }}.yml"
  when: probe_purpose in ['backup', 'certs', 'patch', 'restore']

- name: Plan
  run_once: true
  block:
    - name: Find the problems and the steps
      ansible.builtin.set_fact:
        probe_plan: "{{ hostvars | plan(ansible_play_hosts_all, cluster_ca_file, probe_settings) }}"

    - name: Write the report
      local_file:
        path: "{{ probe_report }}"
        content: "{{ probe_plan.report | to_nice_json }}"
      changed_when: false
      check_mode: false
      when: probe_report != '' and not probe_after_recovery

    - name: Fail if the plan has problems
      ansible.builtin.fail:
        msg: "{{ probe_plan.problem_lines | join('\n') }}"
      when: probe_plan.problem_lines | length > 0

    - name: Show the steps
      ansible.builtin.debug:
        msg: "{{ probe_plan.warning_lines + (probe_plan.step_lines or ['Nothing to do.']) }}"

# With --check the groups stay empty, so the run ends here.
- name: Add the hosts to the groups of the plan
  ansible.builtin.group_by:
    key: "{{ item }}"
  loop: "{{ probe_plan.groups[inventory_hostname] }}"
  changed_when: false
  when: not ansible_check_mode
