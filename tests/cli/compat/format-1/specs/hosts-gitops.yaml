# Three machines behind a jump host, with Calico, Argo CD and Prometheus.
apiVersion: terrakeel/v1
name: lab
platform: hosts
kubernetes: 1.36.4

ssh:
  user: ops
  jumpHost: gateway.example.com

controlPlane:
  hosts: {cp1: 192.168.10.11}

pools:
  workers:
    hosts: {w1: 192.168.10.21, w2: 192.168.10.22}

helm:
  releases:
    argocd:
      repository: https://argoproj.github.io/argo-helm
      chart: argo-cd
      version: 10.11.0
    prometheus:
      repository: https://prometheus-community.github.io/helm-charts
      chart: kube-prometheus-stack
      version: 88.3.0
      namespace: monitoring
      values:
        prometheus:
          prometheusSpec: {retention: 15d}
