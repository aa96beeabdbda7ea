---
upgrade_options: "{{ ['--ignore-preflight-errors=SystemVerification'] if cluster_keeps_cgroup_v1 else [] }}"
