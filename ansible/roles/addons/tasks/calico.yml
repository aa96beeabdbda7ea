---
- name: Write this cluster's changes to the Calico manifest
  managed_services:
    services:
      - name: Calico
        files:
          - path: /etc/kubernetes/calico/kustomization.yaml
            content: "{{ lookup('template', 'calico-kustomization.yaml.j2') }}"

- name: Download the Calico manifest
  ansible.builtin.get_url:
    url: "{{ calico_manifest_url }}"
    checksum: sha256:{{ calico_manifest_sha256 }}
    dest: /etc/kubernetes/calico/calico.yaml
    mode: "0644"
  environment: "{{ cluster_download_environment }}"
  register: addons_download
  until: addons_download is succeeded
  retries: 2
  delay: 2

# The changes are applied together with the manifest, as calico-node creates its IP pool only once.
- name: Apply Calico
  ansible.builtin.command: >-
    kubectl apply --server-side --force-conflicts --field-manager terrakeel
    --kustomize /etc/kubernetes/calico
  changed_when: true
