"""Reads the static pod manifests that kubeadm writes for the control plane."""

import re
from pathlib import Path

from ansible.module_utils.node import files
from ansible.module_utils.node.files import KUBERNETES

API_SERVER, ETCD = "kube-apiserver", "etcd"


def path(component: str) -> Path:
    return KUBERNETES / f"manifests/{component}.yaml"


def flag(component: str, name: str) -> str:
    """Empty if the component lacks the flag, or does not run here."""
    found = re.search(rf"(?m)^ +- --{name}=(.*)$", files.read(path(component)))
    return found[1] if found else ""


def version(component: str) -> str:
    """Empty if its image's tag is not a version, or if it does not run here."""
    found = re.search(r"image: \S+:v?(\d+\.\d+\.\d+)", files.read(path(component)))
    return found[1] if found else ""
