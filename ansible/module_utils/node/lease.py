"""Holds the Lease that terrakeel takes while it changes the cluster."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from typing import Any

from ansible.module_utils.node import api
from ansible.module_utils.node.commands import StepError

_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
_NAME = "terrakeel"
_PATH = f"{_LEASES}/{_NAME}"
#: This node's own API server restarts meanwhile, and nothing can be renewed until it is back.
_DURATION_SECONDS = 300
_POLL_SECONDS = 5
_WAIT_SECONDS = 3600


@contextmanager
def held(holder: str) -> Iterator[None]:
    _take(holder)
    done = threading.Event()

    def renew() -> None:
        while not done.wait(_POLL_SECONDS):
            _hand_over(holder, holder)

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        done.set()
        renewer.join()
        _hand_over(holder, None)


def _take(holder: str) -> None:
    """Another holder's Lease has expired if it stays unchanged, which needs no clocks to agree."""
    client, deadline = api.kubernetes(), time.monotonic() + _WAIT_SECONDS
    seen: dict[str, Any] = {}
    seen_since, cause = time.monotonic(), ""
    while time.monotonic() < deadline:
        lease = client.find(_PATH)
        if lease != seen:
            seen, seen_since = lease, time.monotonic()
        spec = lease.get("spec", {})
        has_expired = time.monotonic() - seen_since > spec.get("leaseDurationSeconds", 0)
        if not spec.get("holderIdentity") or has_expired:
            try:
                _write(client, lease, holder)
            except api.ApiError as error:
                # Usually someone else was quicker.
                cause = str(error)
            else:
                return
        else:
            cause = f"{spec['holderIdentity']} holds it"
        time.sleep(_POLL_SECONDS)
    raise StepError(f"Lease kube-system/{_NAME} could not be taken in {_WAIT_SECONDS} s: {cause}")


def _hand_over(holder: str, successor: str | None) -> None:
    """If this fails, the Lease only expires."""
    with suppress(StepError):
        client = api.kubernetes(retry_seconds=_POLL_SECONDS)
        lease = client.find(_PATH)
        if lease.get("spec", {}).get("holderIdentity") == holder:
            _write(client, lease, successor)


def _write(client: api.Client, lease: dict[str, Any], holder: str | None) -> None:
    now = f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%S.%fZ}"
    spec = {"holderIdentity": holder, "leaseDurationSeconds": _DURATION_SECONDS, "renewTime": now}
    if lease:
        client.send("PUT", _PATH, {**lease, "spec": spec})
    else:
        client.send("POST", _LEASES, {"metadata": {"name": _NAME}, "spec": spec})
