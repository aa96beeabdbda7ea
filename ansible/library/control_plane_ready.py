"""Waits until a new kubelet has restarted this control plane's pods, and they work again."""

import re
from contextlib import suppress
from pathlib import Path

from ansible.module_utils.node import api, control_plane, membership
from ansible.module_utils.node.commands import StepError, comes_true
from ansible.module_utils.node.module import NUMBER, Json, serve

#: A static pod's id is the hash of its manifest. That of any other pod has dashes.
_STATIC_POD = re.compile(r"pod([0-9a-f]{32})")


def wait(timeout: int) -> Json:
    node, client = membership.record()["name"], api.kubernetes(patience=timeout)

    def has_restarted() -> bool:
        # Each version hashes a manifest in its own way, and then replaces the pod.
        pods = client.items(f"{api.NODES}/{node}/proxy/pods")
        wanted = {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in pods}
        return f"etcd-{node}" in wanted and _running_static_pods() <= set(wanted.values())

    if not comes_true(has_restarted, timeout):
        raise StepError(f"after {timeout} s, the old pods of the control plane still run")
    control_plane.await_health(timeout)
    return {"changed": False}


def _running_static_pods() -> set[str]:
    """From the processes, since the API learns of a restart up to a minute later."""
    found: set[str] = set()
    for groups in Path("/proc").glob("[0-9]*/cgroup"):
        with suppress(OSError):
            found.update(_STATIC_POD.findall(groups.read_text()))
    return found


if __name__ == "__main__":
    serve(wait, {"timeout": NUMBER}, locks_host=False)
