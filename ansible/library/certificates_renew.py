"""Renews this node's certificates, restarts what holds them, and sees the new ones served."""

import base64
import re
import time
from pathlib import Path

from ansible.module_utils.node import certificates, containers, control_plane, files, membership
from ansible.module_utils.node.certificates import KUBELET_CLIENT, KUBELET_SERVER, OF_KUBEADM
from ansible.module_utils.node.commands import StepError, attempt, comes_true, run
from ansible.module_utils.node.module import NUMBER, SECRET, TEXT, Json, serve

_SERVERS = {6443: "apiserver", 2379: "etcd-server", 2380: "etcd-peer"}
#: An API server would otherwise wait a minute for its watchers to leave.
_GRACE_SECONDS = 10


def renew(config: str, kubelet_identity: str | None, kubelet_port: int, timeout: int) -> Json:
    """`kubelet_identity` is a kubeconfig, for a kubelet that has failed to renew its own."""
    record = membership.record()
    is_control_plane = record["role"] == "control plane"
    if is_control_plane:
        _issue(config)
    if kubelet_identity:
        _install(kubelet_identity)
    # It makes these anew if both are missing, and does not start if one is.
    pair = [path for path in (KUBELET_SERVER, KUBELET_SERVER.with_suffix(".key")) if path.exists()]
    for path in pair:
        path.unlink()
    # First, since it then forgets how often a container has failed, and starts it at once.
    attempt("systemctl", "reset-failed", "kubelet")
    run("systemctl", "restart", "kubelet")
    # With serverTLSBootstrap, the cluster signs another.
    if pair and not KUBELET_SERVER.with_name("kubelet-server-current.pem").exists():
        _await_served(record["address"], kubelet_port, KUBELET_SERVER, timeout)
    if is_control_plane:
        # etcd reads its files at each connection, and to restart it might cost the quorum.
        etcd = ["etcd"] if _is_outdated(record["address"], 2379, OF_KUBEADM["etcd-server"]) else []
        _restart([*control_plane.CONTROLLERS, "kube-apiserver", *etcd], timeout)
        for port, name in _SERVERS.items():
            _await_served(record["address"], port, OF_KUBEADM[name], timeout)
        control_plane.await_programs(timeout)
    return {"changed": True}


def _issue(config: str) -> None:
    before = {path: certificates.read(path) for path in OF_KUBEADM.values() if path.exists()}
    # With the file, kubeadm does not ask the API, which may be out of reach.
    run("kubeadm", "certs", "renew", "all", "--config", config)
    if kept := [str(path) for path, old in before.items() if certificates.read(path) == old]:
        raise StepError(f"kubeadm did not renew {', '.join(kept)}; is a CA's key missing?")


def _install(kubeconfig: str) -> None:
    """As the kubelet keeps those that it gets itself, so that it goes on renewing them."""
    parts = re.findall(r"client-(?:certificate|key)-data: (\S+)", kubeconfig)
    path = KUBELET_CLIENT.with_name(time.strftime("kubelet-client-%Y-%m-%d-%H-%M-%S.pem"))
    files.write(path, "".join(base64.b64decode(part).decode() for part in parts), 0o600)
    link = KUBELET_CLIENT.with_suffix(".new")
    link.unlink(missing_ok=True)
    link.symlink_to(path)
    link.replace(KUBELET_CLIENT)


def _restart(components: list[str], timeout: int) -> None:
    """By ending their containers: a manifest that is moved away stays so after a power cut."""
    old = {name: containers.running(name) for name in components}
    for name in components:
        _stop(name, old[name])

    def absent() -> list[str]:
        return [name for name in components if not containers.running(name) - old[name]]

    if not comes_true(lambda: not absent(), timeout):
        raise StepError(f"{', '.join(absent())} did not start again; read /var/log/pods")


def _stop(component: str, ids: set[str]) -> None:
    for signal in ("SIGTERM", "SIGKILL"):
        for container in ids:
            containers.signal(container, signal)
        if comes_true(lambda: not containers.running(component) & ids, _GRACE_SECONDS):
            return


def _is_outdated(address: str, port: int, path: Path) -> bool:
    return certificates.served(address, port) not in (b"", certificates.read(path))


def _await_served(address: str, port: int, path: Path, timeout: int) -> None:
    def is_served() -> bool:
        return certificates.served(address, port) == (certificates.read(path) or None)

    if not comes_true(is_served, timeout):
        found = "another certificate" if certificates.served(address, port) else "nothing"
        raise StepError(f"after {timeout} s, {address}:{port} serves {found} in place of {path}")


if __name__ == "__main__":
    numbers = dict.fromkeys(("kubelet_port", "timeout"), NUMBER)
    serve(renew, {"config": TEXT, "kubelet_identity": SECRET, **numbers})
