---
# What control plane nodes do by themselves. See module_utils/node/upkeep.py.

cluster_upkeep_directory: /usr/local/lib/terrakeel
cluster_upkeep_command: /usr/bin/env PYTHONPATH={{ cluster_upkeep_directory }} /usr/bin/python3 -B -m ansible.module_utils.node.upkeep

cluster_backup_settings: >-
  {{ {'keep': backup_keep | int, 'recipients': backup_recipients, 'copy_command': backup_copy_command} | inline_yaml }}

cluster_upkeep_code: "{{ 'upkeep' | with_imports if cluster_is_control_plane else {} }}"

cluster_renewal_units:
  - path: /etc/systemd/system/terrakeel-renew.service
    content: |
      [Unit]
      Description=Renewal of the control plane's certificates

      [Service]
      Type=oneshot
      ExecStart={{ cluster_upkeep_command }} renew
  - path: /etc/systemd/system/terrakeel-renew.timer
    content: |
      [Timer]
      OnCalendar=03:00
      RandomizedDelaySec=1h
      Persistent=true

      [Install]
      WantedBy=timers.target

cluster_upkeep_services:
  # This one also installs the code of the other two.
  - name: the certificate renewal timer
    unit: terrakeel-renew.timer
    wanted: "{{ cluster_is_control_plane }}"
    files: "{{ cluster_upkeep_code | files_in(cluster_upkeep_directory, '0644') + cluster_renewal_units }}"

  - name: the certificate approver
    unit: terrakeel-approver
    wanted: "{{ cluster_is_control_plane and verify_kubelets | bool }}"
    files:
      - path: /etc/systemd/system/terrakeel-approver.service
        content: |
          # It restarts when this digest of its code changes: {{ cluster_upkeep_code | inline_yaml | digest }}
          [Unit]
          Description=Approval of the kubelets' serving certificates

          [Service]
          ExecStart={{ cluster_upkeep_command }} approve
          Restart=always
          RestartSec=5

          [Install]
          WantedBy=multi-user.target

  - name: the backup timer
    unit: terrakeel-backup.timer
    wanted: "{{ cluster_is_control_plane and backup_schedule != '' }}"
    files:
      - path: /etc/terrakeel/backups.json
        content: "{{ cluster_backup_settings }}"
        mode: "0600"
      - path: /etc/systemd/system/terrakeel-backup.service
        content: |
          [Unit]
          Description=Backup of etcd and the cluster's keys

          [Service]
          Type=oneshot
          # This sets HOME, for the copy command.
          User=root
          ExecStart={{ cluster_upkeep_command }} backup
          TimeoutStartSec=50min
      - path: /etc/systemd/system/terrakeel-backup.timer
        content: |
          [Timer]
          OnCalendar={{ backup_schedule }}
          RandomizedDelaySec=10min
          Persistent=true

          [Install]
          WantedBy=timers.target
