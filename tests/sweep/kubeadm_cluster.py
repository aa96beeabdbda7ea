"""What the sweep's clusters on hosts and on Compute Engine have in common."""

import json
import subprocess
from collections import Counter
from contextlib import contextmanager

import pytest

from rigs.aws.charts import ChartRepository
from rigs.hosts.network import MIRROR_ADDRESS
from rigs.hosts.settings import spec_overlay
from rigs.timeouts import eventually, scale_flags
from tests.e2e.project import BINARY
from tests.sweep.placeholders import CHARTS, MIRROR, RELEASES, VARIABLES, filled
from tests.sweep.tables import patched, read_cases
from tests.sweep.workload import Workload

#: Prints a checksum of each file that has a node's settings.
SETTINGS = """
find /etc/containerd /etc/kubernetes/kubelet.conf.d /etc/kubernetes/manifests/kube-*.yaml \
  /etc/apt/sources.list.d /etc/keepalived/terrakeel.conf \
  /etc/systemd/system/containerd.service.d /etc/terrakeel /etc/ssl/certs/ca-certificates.crt \
  /usr/local/sbin/terrakeel-api-name -type f -exec sha256sum {} + 2> /dev/null || true
"""


def cases(platform):
    def lacks_images(case):
        return case.start["network"]["cni"] == "calico" or "metallb" in case.start.get("addons", {})

    skip = pytest.mark.skip(reason="the rig has no images of Calico or MetalLB")
    return [
        pytest.param(case, marks=[skip] if lacks_images(case) else [])
        for case in read_cases(platform)
    ]


class KubeadmCluster:
    """`rig` runs the operator's programs, and `hosts` is the hosts rig that has the machines."""

    def __init__(self, rig, hosts, directory, *kubectl_options, mounts_claim=True):
        self._rig = rig
        self._hosts = hosts
        self._directory = directory / "project"
        self._directory.mkdir()
        self._real = _publish_charts(hosts, directory / "charts")
        # The same mirror, under another URL.
        self._real[f"{MIRROR}/kubernetes"] = f"{hosts.packages_url}/."
        self._real["mirror.example.com"] = MIRROR_ADDRESS
        kubectl = ("kubectl", f"--kubeconfig={self._directory}/output/kubeconfig", *kubectl_options)
        self.workload = Workload(
            lambda *words: rig.command(*kubectl, *words),
            rig.environment(),
            mounts_claim=mounts_claim,
        )

    def terrakeel(self, spec, *arguments):
        spec = patched(spec_overlay(spec["kubernetes"]), spec)
        (self._directory / "cluster.yaml").write_text(filled(spec, self._real))
        result = subprocess.run(
            self._rig.command(BINARY, *scale_flags(arguments), "--format", "json"),
            cwd=self._directory,
            env=self._rig.environment() | VARIABLES,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        print(result.stderr)
        return json.loads(result.stdout)

    def _node_names(self):
        return {node["metadata"]["name"] for node in self.workload.items("nodes")}

    def _nodes_with_pods(self):
        pods = self.workload.items("pods", "--all-namespaces")
        return {pod["spec"]["nodeName"] for pod in pods if "nodeName" in pod["spec"]}

    @contextmanager
    def observing(self):
        seen, nodes = [], self._node_names()
        # Kubernetes collects the pods of a deleted Node up to a minute after that transition.
        eventually(lambda: self._nodes_with_pods() <= nodes, "the pods of deleted Nodes to go")
        with self.workload.observing(seen):
            yield seen
        seen.extend(("restart", f"{name} was removed") for name in nodes - self._node_names())

    def rig_defects(self):
        """The hosts rig fakes no API, so it has no call that it could fail to answer."""
        return []

    def inventory(self):
        lines = list(self.workload.nodes())
        for name in self._node_names():
            checksums = self._hosts.host(name).run("sh", "-c", SETTINGS).splitlines()
            lines += (f"{name} {line}" for line in checksums)
        return Counter(lines)


def _publish_charts(hosts, directory):
    directory.mkdir()
    charts = ChartRepository()
    for chart, version in RELEASES:
        charts.publish(chart, version)
    for name in ("index.yaml", *(f"{chart}-{version}.tgz" for chart, version in RELEASES)):
        (directory / name).write_bytes(charts.file(name))
    return {
        CHARTS: hosts.publish_files("charts", directory),
        MIRROR: hosts.publish_files("mirror", directory),
    }
