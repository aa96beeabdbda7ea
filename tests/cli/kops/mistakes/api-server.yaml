kops:
  cluster:
    kubeAPIServer:
      appendAdmissionPlugins: [AlwaysPullImages, PodSecurityPolicy] #! error version-unsupported: `PodSecurityPolicy`
      auditPolicyFile: /srv/kubernetes/kube-apiserver/audit.yaml #! error missing-field: `fileAssets`
      admissionControlConfigFile: /srv/kubernetes/kube-apiserver/admission.yaml
    fileAssets: [{name: admission, path: /srv/kubernetes/kube-apiserver/admission.yaml, content: "{}"}]
