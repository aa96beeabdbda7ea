helm:
  repository: https://charts.example.com
  releases:
    a: {version: 1.0.0, dependsOn: [b]} #! error conflicting-fields: b -> c -> a -> b
    b: {version: 1.0.0, dependsOn: [c]}
    c: {version: 1.0.0, dependsOn: [a]}
    d: {version: 1.0.0, dependsOn: [cordns]} #! error invalid-value: did you mean `coredns`
    e: {version: 1.0.0, dependsOn: [cert-manager]} #! error invalid-value: no release or add-on
    f: {version: 1.0.0, dependsOn: [d, d]} #! error duplicate: listed twice
    g: {version: 1.0.0, ports: [70000]} #! error invalid-value: 70000
    h: {version: 1.0.0, valuesFiles: [absent.yaml]} #! error io: does not exist
---
helm:
  repository: https://charts.example.com
  releases:
    a: {version: 1.0.0, dependsOn: [a]} #! error conflicting-fields: a -> a
---
namespaces:
  Shop: {} #! error invalid-value: not a namespace
  a: {labels: {a b: c}} #! error invalid-value: as a key
  b: {labels: {kubernetes.io/metadata.name: c}} #! error reserved-label: Kubernetes sets this
manifests: [absent.yaml] #! error io: does not exist
