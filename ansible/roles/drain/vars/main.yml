---
drain_batch: "{{ ansible_play_batch | map('extract', probe_state.node_names) }}"
