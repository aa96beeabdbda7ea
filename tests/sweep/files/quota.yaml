apiVersion: v1
kind: ResourceQuota
metadata: {name: jobs}
spec: {hard: {count/jobs.batch: "100"}}
