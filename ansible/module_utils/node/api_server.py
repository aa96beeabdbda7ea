"""Follows this control plane's API server through a restart."""

import re
from pathlib import Path

from ansible.module_utils.node import api, files
from ansible.module_utils.node.commands import comes_true, tail
from ansible.module_utils.node.files import KUBERNETES

MANIFEST = KUBERNETES / "manifests/kube-apiserver.yaml"

_TRIES = 3


def logs() -> set[Path]:
    """One for each start of the container."""
    return set(Path("/var/log/pods").glob("kube-system_kube-apiserver-*/kube-apiserver/*.log"))


def await_restart(earlier_logs: set[Path], timeout: int) -> str:
    """Returns why the new server does not answer, or nothing if it does."""
    client = api.kubernetes(patience=0)
    # Copied as they appear, since the kubelet deletes those of failed starts.
    starts: dict[Path, str] = {}

    def is_up() -> bool:
        for log in sorted(logs() - earlier_logs):
            starts[log] = files.read(log) or starts.get(log, "")
        # The kubelet starts the new server only after the old one has gone.
        if not starts:
            return False
        try:
            client.send("GET", "/readyz")
        except api.ApiError:
            return False
        return True

    comes_true(lambda: is_up() or len(starts) >= _TRIES, timeout)
    if is_up():
        return ""
    said = next((text for text in starts.values() if text), f"no answer after {timeout} s")
    return tail(re.sub(r"(?m)^\S+ std(out|err) [FP] ?", "", said))
