"""Keeps this control plane node's kubelet connected while its own etcd or API server restarts."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ansible.module_utils.node import api, etcd, files, membership, static_pods
from ansible.module_utils.node.commands import run
from ansible.module_utils.node.files import KUBERNETES, secret_file

_KUBELET = KUBERNETES / "kubelet.conf"


@contextmanager
def use_peer_api_server() -> Iterator[Path]:
    """Points the kubelet at another node's API server, and yields an admin kubeconfig for that.

    The kubelet starts a static pod only after an API call, and this node's own API server hangs
    while its etcd is down. That would delay each pod by a minute, and stop the node's heartbeat.
    """
    own = membership.record()["address"]
    peers = [each["address"] for each in etcd.members(retry_seconds=60) if each["address"] != own]
    peer = next(filter(_is_api_ready, peers), own)
    try:
        if peer != own:
            _point_kubelet(peer)
        with (
            static_pods.fast_restarts(api.kubernetes(retry_seconds=0).for_peer(peer)),
            secret_file("admin.conf", _with_server(KUBERNETES / "admin.conf", peer)) as admin,
        ):
            yield admin
    finally:
        _point_kubelet(own)


def _is_api_ready(address: str) -> bool:
    try:
        api.kubernetes(retry_seconds=0).for_peer(address).send("GET", "/readyz")
    except api.ApiError:
        return False
    return True


def _point_kubelet(address: str) -> None:
    if (text := _with_server(_KUBELET, address)) != files.read(_KUBELET):
        files.write(_KUBELET, text, 0o600)
        run("systemctl", "restart", "kubelet")


def _with_server(kubeconfig: Path, address: str) -> str:
    return re.sub(r"(?m)^( +server:) \S+$", rf"\1 https://{address}:6443", files.read(kubeconfig))
