---
probe_purpose: up # or the name of another playbook
probe_report: "" # where to write the findings as JSON
probe_approved: "" # an earlier report, beyond whose steps the run must not go
probe_after_revival: false
