"""A Helm repository of fake charts.

Each stores its values in the ConfigMap RELEASE-values. Those of the catalog also have the real
chart's pods, with its replicas and tolerations, so Helm waits for a node that can run them.
"""

import gzip
import io
import json
import tarfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from .errors import Json
from .kubernetes.definitions import definition
from .sigv4 import sha256

PINS = Path(__file__).with_name("charts.json")
TEMPLATE = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-values
data:
  chart: {{ .Chart.Name | quote }}
  version: {{ .Chart.Version | quote }}
  values: {{ toJson .Values | quote }}
"""
#: The kinds that a chart defines, by group. They take any fields.
KINDS = {
    "karpenter-crd": [
        ("karpenter.sh", "NodePool", "nodepools"),
        ("karpenter.sh", "NodeClaim", "nodeclaims"),
        ("karpenter.k8s.aws", "EC2NodeClass", "ec2nodeclasses"),
    ],
    "external-secrets": [
        ("external-secrets.io", "ClusterSecretStore", "clustersecretstores"),
        ("external-secrets.io", "ExternalSecret", "externalsecrets"),
    ],
    "argo-cd": [("argoproj.io", "Application", "applications")],
}
WORKLOAD = """\
apiVersion: apps/v1
kind: {{ .Chart.Annotations.kind }}
metadata:
  name: {{ .Release.Name }}
spec:
  {{- if eq .Chart.Annotations.kind "Deployment" }}
  replicas: {{ .Values.replicas | default .Values.replicaCount }}
  {{- end }}
  selector:
    matchLabels: {app.kubernetes.io/instance: {{ .Release.Name }}}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ .Chart.Name }}
        app.kubernetes.io/instance: {{ .Release.Name }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      tolerations: {{ .Values.tolerations | default (.Values.global).tolerations | toJson }}
      affinity: {{ .Values.daemonsetAffinity | default .Values.affinity | toJson }}
      containers: [{name: main, image: {{ .Chart.Name }}}]
"""


@dataclass(frozen=True)
class Workload:
    kind: str
    #: The real chart's defaults, as far as they decide where its pods run.
    values: Json


CRITICAL = {"key": "CriticalAddonsOnly", "operator": "Exists"}
GPU = {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}
NOT_KARPENTERS = {"key": "karpenter.sh/nodepool", "operator": "DoesNotExist"}
OFF_ITS_OWN_NODES = {
    "nodeAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": {
            "nodeSelectorTerms": [{"matchExpressions": [NOT_KARPENTERS]}]
        }
    }
}
WORKLOADS = {
    "aws-load-balancer-controller": Workload("Deployment", {"replicaCount": 2}),
    "aws-node-termination-handler": Workload(
        "DaemonSet", {"tolerations": [{"operator": "Exists"}]}
    ),
    "cluster-autoscaler": Workload("Deployment", {"replicaCount": 1}),
    "external-dns": Workload("Deployment", {"replicaCount": 1}),
    "external-secrets": Workload("Deployment", {"replicaCount": 1}),
    "karpenter": Workload(
        "Deployment", {"replicas": 2, "tolerations": [CRITICAL], "affinity": OFF_ITS_OWN_NODES}
    ),
    "nvidia-device-plugin": Workload("DaemonSet", {"tolerations": [CRITICAL, GPU]}),
    "opentelemetry-collector": Workload("Deployment", {"replicaCount": 1}),
    "velero": Workload("Deployment", {"replicaCount": 1}),
}


class ChartRepository:
    def __init__(self) -> None:
        self._charts: dict[str, Json] = {}
        for name, pin in json.loads(PINS.read_text()).items():
            self.publish(name, pin["version"])
            if f"{name}-crd" in KINDS:
                self.publish(f"{name}-crd", pin["version"])

    def publish(self, name: str, version: str) -> None:
        metadata = {"apiVersion": "v2", "name": name, "version": version}
        self._charts[f"{name}-{version}.tgz"] = metadata

    def file(self, name: str) -> bytes | None:
        if name == "index.yaml":
            return self._index()
        return _archive(self._charts[name]) if name in self._charts else None

    def _index(self) -> bytes:
        entries: dict[str, list[Json]] = {}
        for file, metadata in self._charts.items():
            entry = {**metadata, "urls": [file], "digest": sha256(_archive(metadata))}
            entries.setdefault(metadata["name"], []).append(entry)
        return yaml.safe_dump({"apiVersion": "v1", "entries": entries}).encode()


def _archive(metadata: Json) -> bytes:
    files = {"Chart.yaml": yaml.safe_dump(metadata), "templates/values.yaml": TEMPLATE}
    if workload := WORKLOADS.get(metadata["name"]):
        files["Chart.yaml"] = yaml.safe_dump({**metadata, "annotations": {"kind": workload.kind}})
        files["values.yaml"] = yaml.safe_dump(workload.values)
        files["templates/workload.yaml"] = WORKLOAD
    for group, kind, plural in KINDS.get(metadata["name"], []):
        files[f"templates/{plural}.yaml"] = yaml.safe_dump(definition(group, kind, plural))
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{metadata['name']}/{path}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return gzip.compress(buffer.getvalue(), mtime=0)
