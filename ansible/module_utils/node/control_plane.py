"""Follows this control plane's programs through a restart."""

import re
import ssl
from collections.abc import Iterable
from pathlib import Path
from urllib.request import HTTPSHandler, ProxyHandler, build_opener

from ansible.module_utils.node import api, etcd, files
from ansible.module_utils.node.commands import StepError, comes_true, tail
from ansible.module_utils.node.files import KUBERNETES

MANIFEST = KUBERNETES / "manifests/kube-apiserver.yaml"
#: With the port of each one's health check.
CONTROLLERS = {"kube-controller-manager": 10257, "kube-scheduler": 10259}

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
    return _ending(starts.values()) or f"no answer after {timeout} s"


def last_words(earlier_logs: set[Path]) -> str:
    """Of a server with another manifest than the earlier one, whose logs have another folder."""
    folders = {log.parent for log in earlier_logs}
    return _ending(files.read(log) for log in sorted(logs()) if log.parent not in folders)


def _ending(texts: Iterable[str]) -> str:
    return tail(re.sub(r"(?m)^\S+ std(out|err) [FP] ?", "", next(filter(None, texts), "")))


def await_health(timeout: int) -> None:
    """Asks the programs themselves, since their pods turn Ready up to 20 s later."""
    etcd.wait_until_whole(timeout)
    await_programs(timeout)


def await_programs(timeout: int) -> None:
    api.kubernetes(patience=timeout).send("GET", "/readyz")
    for name, port in CONTROLLERS.items():
        _await_controller(name, port, timeout)


def _await_controller(name: str, port: int, timeout: int) -> None:
    # It signs its own certificate, and listens on loopback alone.
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    opener = build_opener(ProxyHandler({}), HTTPSHandler(context=context))

    def is_healthy() -> bool:
        try:
            opener.open(f"https://127.0.0.1:{port}/healthz", timeout=5).close()
        except OSError:
            return False
        return True

    if not comes_true(is_healthy, timeout):
        raise StepError(f"{name} is not healthy after {timeout} s; read its log in /var/log/pods")
