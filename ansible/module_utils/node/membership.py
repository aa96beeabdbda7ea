"""Finds out which cluster this host belongs to, and whether it has finished joining."""

import json
from typing import Any

from ansible.module_utils.node import files
from ansible.module_utils.node.files import KUBERNETES, STATE

RECORD = STATE / "node.json"
#: Holds a new cluster's CA until `kubeadm init` has succeeded.
PENDING_CA = STATE / "ca"
#: Holds a backup while it is transferred to or from the host.
TRANSFER = STATE / "transfer"
BACKUPS = STATE / "backups"
BACKUP_DIRECTORIES = (BACKUPS, TRANSFER)

_CLUSTER_FILES = (
    "/etc/kubernetes/*kubelet.conf",
    "/etc/kubernetes/admin.conf",
    "/etc/kubernetes/manifests/*.yaml",
    "/etc/kubernetes/pki/ca.crt",
    "/var/lib/etcd/member",
    "/var/lib/k0s/kubelet",
    "/var/lib/rancher/*/agent",
    "/var/snap/microk8s/current",
)


def record() -> dict[str, Any]:
    """Written before kubeadm runs. `finished` is true from kubeadm's success until a reset."""
    return files.read_json(RECORD)


def update_record(**values: object) -> None:
    files.write(RECORD, json.dumps({**record(), **values}, indent=2))


def cluster_files() -> list[str]:
    """The files that show that some Kubernetes distribution is set up on this host."""
    return sorted(str(path) for pattern in _CLUSTER_FILES for path in files.glob(pattern))


def ca() -> str:
    """The fingerprint of the CA of this host's cluster. Empty if it is unknown."""
    if installed := files.fingerprint(files.read(KUBERNETES / "pki/ca.crt")):
        return installed
    # An interrupted join or reset may have left other files, but no ca.crt.
    recorded = record()
    return "" if recorded.get("finished") else str(recorded.get("ca", ""))


def pending_ca() -> str:
    return files.fingerprint(files.read(PENDING_CA / "ca.crt"))


def is_joined() -> bool:
    return bool(record().get("finished")) and files.exists(KUBERNETES / "kubelet.conf")
