import base64
import re
import time

from ansible.module_utils.node import certificates, files, membership, renewal
from ansible.module_utils.node.certificates import (
    KUBELET_CLIENT,
    KUBELET_SELF_SIGNED,
    KUBELET_SIGNED,
)
from ansible.module_utils.node.commands import run, try_run
from ansible.module_utils.node.module import FLAG, NUMBER, SECRET, TEXT, Json, run_module

DOCUMENTATION = """
module: certificates_renew
short_description: &summary >-
  Renews this node's certificates, restarts their servers, and checks what those serve
description: *summary
options:
  config:
    description: The path of kubeadm's configuration.
    type: str
    required: true
  kubelet_kubeconfig:
    description: Has a new client certificate, for a kubelet that failed to rotate its own.
    type: str
  kubelet_port:
    description: The port on which the kubelet serves.
    type: int
  has_approver:
    description: Whether a new serving certificate for the kubelet would be approved.
    type: bool
  timeout:
    description: How many seconds each wait may take.
    type: int
"""


def renew(
    config: str, kubelet_kubeconfig: str | None, kubelet_port: int, has_approver: bool, timeout: int
) -> Json:
    record = membership.record()
    is_control_plane = record["role"] == "control plane"
    if is_control_plane:
        renewal.issue(config)
    if kubelet_kubeconfig:
        _install_kubelet_certificate(kubelet_kubeconfig)
    # A kubelet that has neither serves a certificate of the user's.
    serving = certificates.kubelet_server()
    is_replaced = has_approver if serving == KUBELET_SIGNED else serving.exists()
    # The kubelet gets a new one if these are missing, and does not start with half of a pair.
    for path in (serving, KUBELET_SELF_SIGNED, KUBELET_SELF_SIGNED.with_suffix(".key")):
        if is_replaced:
            path.unlink(missing_ok=True)
    # The kubelet restarts first, which resets the back-off of containers that keep failing.
    try_run("systemctl", "reset-failed", "kubelet")
    run("systemctl", "restart", "kubelet")
    if is_control_plane:
        renewal.restart_servers(timeout)
    if is_replaced:
        renewal.await_served(record["address"], kubelet_port, serving, timeout)
    return {"changed": True}


def _install_kubelet_certificate(kubeconfig: str) -> None:
    """Uses the kubelet's own file layout, so that the kubelet goes on rotating the certificate."""
    parts = re.findall(r"client-(?:certificate|key)-data: (\S+)", kubeconfig)
    path = KUBELET_CLIENT.with_name(time.strftime("kubelet-client-%Y-%m-%d-%H-%M-%S.pem"))
    files.write(path, "".join(base64.b64decode(part).decode() for part in parts), 0o600)
    link = KUBELET_CLIENT.with_suffix(".new")
    link.unlink(missing_ok=True)
    link.symlink_to(path)
    link.replace(KUBELET_CLIENT)


if __name__ == "__main__":
    numbers = dict.fromkeys(("kubelet_port", "timeout"), NUMBER)
    run_module(
        renew, {"config": TEXT, "kubelet_kubeconfig": SECRET, "has_approver": FLAG, **numbers}
    )
