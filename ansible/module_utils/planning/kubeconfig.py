"""Builds and inspects the admin kubeconfig that is saved in the output directory."""

import base64
from pathlib import Path

import yaml

from ansible.module_utils.node.files import fingerprint
from ansible.module_utils.planning.cluster_state import Json


def kubeconfig_for(kubeadms: str, name: str, server: str) -> str:
    """Names every entry after the cluster, so that it can be merged with other kubeconfigs."""
    original = yaml.safe_load(kubeadms)
    cluster = {**original["clusters"][0]["cluster"], "server": server}
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": original["users"][0]["user"]}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }
    return str(yaml.safe_dump(kubeconfig, sort_keys=False))


def kubeconfig_summary(path: str) -> Json:
    """The summary holds no secret. It is empty if the file does not exist."""
    file = Path(path)
    if not file.exists():
        return {}
    try:
        kubeconfig = yaml.safe_load(file.read_text())
        entries = [kubeconfig[kind][0] for kind in ("clusters", "users", "contexts")]
        cluster, user = entries[0]["cluster"], entries[1]["user"]
        return {
            "names": [entry["name"] for entry in entries],
            "server": cluster["server"],
            "ca": _fingerprint_of(cluster["certificate-authority-data"]),
            "admin_fingerprint": _fingerprint_of(user["client-certificate-data"]),
            "is_private": file.stat().st_mode & 0o077 == 0,
        }
    except (yaml.YAMLError, LookupError, TypeError, ValueError):
        return {"is_damaged": True}


def _fingerprint_of(encoded: str) -> str:
    return fingerprint(base64.b64decode(encoded).decode())
