"""Renews the certificates that kubeadm has issued for this control plane node."""

import time
from pathlib import Path

from ansible.module_utils.node import (
    certificates,
    control_plane,
    etcd,
    host_lock,
    lease,
    membership,
)
from ansible.module_utils.node.certificates import KUBEADM_CERTIFICATES
from ansible.module_utils.node.commands import StepError, run, wait_until
from ansible.module_utils.node.files import KUBERNETES
from ansible.module_utils.node.manifests import API_SERVER, ETCD

_SERVERS = {6443: "apiserver", 2379: "etcd-server", 2380: "etcd-peer"}
#: Long before `terrakeel status` warns, so that a failure can be retried for two months.
_NOTICE_SECONDS = 90 * 24 * 3600
_TIMEOUT_SECONDS = 600


def renew_if_due() -> bool:
    """The Lease keeps the other control plane nodes, and any run of terrakeel, waiting."""
    if not _is_due():
        return False
    with lease.held(f"certificate renewal on {membership.record()['name']}"), host_lock.held():
        # The run that had the Lease may have renewed them.
        if not _is_due():
            return False
        etcd.wait_until_healthy(_TIMEOUT_SECONDS)
        membership.update_record(is_renewing=True)
        issue(str(KUBERNETES / "kubeadm.yaml"))
        restart_servers(_TIMEOUT_SECONDS)
    return True


def _is_due() -> bool:
    if membership.record().get("is_renewing"):
        return True
    paths = [path for path in KUBEADM_CERTIFICATES.values() if path.exists()]
    periods = [certificates.validity(certificates.read(path)) for path in paths]
    return any(not period or period[1] - time.time() < _NOTICE_SECONDS for period in periods)


def issue(config: str) -> None:
    before = {
        path: certificates.read(path) for path in KUBEADM_CERTIFICATES.values() if path.exists()
    }
    # With --config, kubeadm does not need the API, which may be down.
    run("kubeadm", "certs", "renew", "all", "--config", config)
    if kept := [str(path) for path, old in before.items() if certificates.read(path) == old]:
        raise StepError(f"kubeadm did not renew {', '.join(kept)}; is a CA's key missing?")


def restart_servers(timeout: int) -> None:
    address = membership.record()["address"]
    components = [*control_plane.CONTROLLERS, API_SERVER]
    # etcd normally rereads its files for each connection, and a restart risks the quorum.
    if _is_outdated(address, 2379, KUBEADM_CERTIFICATES["etcd-server"]):
        components.append(ETCD)
    control_plane.restart(components, timeout)
    for port, name in _SERVERS.items():
        await_served(address, port, KUBEADM_CERTIFICATES[name], timeout)
    control_plane.await_components(timeout)
    membership.update_record(is_renewing=False)


def _is_outdated(address: str, port: int, path: Path) -> bool:
    return certificates.served(address, port) not in (b"", certificates.read(path))


def await_served(address: str, port: int, path: Path, timeout: int) -> None:
    def is_served() -> bool:
        served = certificates.served(address, port)
        return bool(served) and served == certificates.read(path)

    if not wait_until(is_served, timeout):
        found = "another certificate" if certificates.served(address, port) else "nothing"
        raise StepError(f"after {timeout} s, {address}:{port} serves {found} instead of {path}")
