---
upgrade_options: >-
  {{ (['--ignore-preflight-errors=SystemVerification'] if cluster_keeps_cgroup_v1 else [])
  + (['--patches', cluster_patches_directory] if cluster_is_control_plane and cluster_etcd_volumes else []) }}
