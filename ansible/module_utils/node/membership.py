"""Which cluster this host is in, and how far it got."""

import json
from pathlib import Path
from typing import Any

from ansible.module_utils.node import files
from ansible.module_utils.node.files import KUBERNETES, STATE

RECORD = STATE / "node.json"
#: Holds a new cluster's CA until `kubeadm init` has succeeded.
PENDING_CA = STATE / "ca"
#: Holds a backup on its way to or from the host.
TRANSFER = STATE / "transfer"
ARCHIVES = (STATE / "backups", TRANSFER)

_TRACES = (
    "etc/kubernetes/*kubelet.conf",
    "etc/kubernetes/admin.conf",
    "etc/kubernetes/manifests/*.yaml",
    "etc/kubernetes/pki/ca.crt",
    "var/lib/etcd/member",
    "var/lib/k0s/kubelet",
    "var/lib/rancher/*/agent",
    "var/snap/microk8s/current",
)


def record() -> dict[str, Any]:
    """Written before kubeadm runs. Its `finished` is true only from success until a reset."""
    return dict(json.loads(files.read(RECORD) or "{}"))


def note(**values: object) -> None:
    files.write(RECORD, json.dumps({**record(), **values}, indent=2))


def traces() -> list[str]:
    """The files that show that some Kubernetes runs here."""
    return sorted(str(path) for pattern in _TRACES for path in Path("/").glob(pattern))


def ca() -> str:
    installed = files.fingerprint(files.read(KUBERNETES / "pki/ca.crt"))
    # A join or a reset that was cut short may have left other files, but not that one.
    return installed or ("" if record().get("finished") else record().get("ca", ""))


def pending_ca() -> str:
    return files.fingerprint(files.read(PENDING_CA / "ca.crt"))


def is_joined() -> bool:
    return bool(record().get("finished")) and (KUBERNETES / "kubelet.conf").exists()
