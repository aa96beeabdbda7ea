"""Restarts this node's control plane components, and waits for them to become healthy."""

import re
import ssl
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.request import HTTPSHandler, ProxyHandler, build_opener

from ansible.module_utils.node import api, containers, etcd, files, membership
from ansible.module_utils.node.commands import StepError, tail, wait_until
from ansible.module_utils.node.manifests import API_SERVER, ETCD

#: The port of each component's health check.
CONTROLLERS = {"kube-controller-manager": 10257, "kube-scheduler": 10259}

_MAX_STARTS = 3
#: An API server would otherwise wait a minute for its watches to close.
_GRACE_SECONDS = 10


def logs(component: str) -> set[Path]:
    """Each start of the component's container creates one log file."""
    return set(Path("/var/log/pods").glob(f"kube-system_{component}-*/{component}/*.log"))


def is_healthy(component: str) -> bool:
    if component == ETCD:
        return etcd.is_healthy(membership.record()["address"])
    if component != API_SERVER:
        return _is_controller_healthy(component)
    try:
        api.kubernetes(retry_seconds=0).send("GET", "/readyz")
    except api.ApiError:
        return False
    return True


@dataclass(frozen=True)
class Starts:
    """A component's log files and running containers, before its manifest changes."""

    logs: set[Path]
    running: set[str]

    @classmethod
    def of(cls, component: str) -> "Starts":
        return cls(logs(component), containers.running(component))


def await_restart(component: str, earlier: Starts, timeout: int) -> str:
    """Returns why the component is not healthy with its new manifest, or "" if it is."""
    # The logs are read as they appear, because the kubelet deletes those of failed starts.
    starts: dict[Path, str] = {}
    too_early: set[Path] = set()

    def is_up() -> bool:
        for log in sorted(logs(component) - earlier.logs):
            starts[log] = files.read(log) or starts.get(log, "")
        # A kubelet that has just restarted may start the new container before it stops the old
        # one, which then holds the port and answers the health check.
        if starts and containers.running(component) & earlier.running:
            too_early.update(starts)
            return False
        return bool(starts) and is_healthy(component)

    wait_until(lambda: is_up() or len(starts.keys() - too_early) >= _MAX_STARTS, timeout)
    if is_up():
        return ""
    # A start that overlapped the old container may have failed only because the port was taken.
    in_order = sorted(starts, key=lambda log: log in too_early)
    return _log_tail(starts[log] for log in in_order) or f"no response after {timeout} s"


def roll_back(component: str, old_manifests: dict[Path, str], timeout: int) -> str:
    """Returns lines for the caller's error if the component is still not healthy, or else ""."""
    failed = Starts.of(component)
    for path, text in old_manifests.items():
        files.write(path, text, 0o600)
    failure = await_restart(component, failed, timeout)
    # A container that the kubelet never stopped has no need to start again.
    if not failure or is_healthy(component):
        return ""
    return f"\nIt did not start after the rollback either, and is down on this node:\n{failure}"


def new_server_log(earlier_logs: set[Path]) -> str:
    """The end of the log of an API server with a new manifest, and so a new log directory."""
    earlier = {log.parent for log in earlier_logs}
    new_logs = [log for log in sorted(logs(API_SERVER)) if log.parent not in earlier]
    return _log_tail(map(files.read, new_logs))


def _log_tail(texts: Iterable[str]) -> str:
    """The end of the first log that is not empty, without the runtime's line prefixes."""
    for text in texts:
        if text:
            return tail(re.sub(r"(?m)^\S+ std(out|err) [FP] ?", "", text))
    return ""


def restart(components: list[str], timeout: int) -> None:
    """Stops the containers. A manifest that was moved away would stay away after a power cut."""
    old = {name: stop(name) for name in components}

    def absent() -> list[str]:
        return [name for name in components if not containers.running(name) - old[name]]

    if not wait_until(lambda: not absent(), timeout):
        raise StepError(f"{', '.join(absent())} did not start again; read /var/log/pods")


def stop(component: str) -> set[str]:
    """The kubelet then starts it again. Returns the ids of the containers that were running."""
    ids = containers.running(component)
    for signal in ("SIGTERM", "SIGKILL"):
        for container in ids:
            containers.signal(container, signal)
        if wait_until(lambda: not containers.running(component) & ids, _GRACE_SECONDS):
            return ids
    raise StepError(f"{component} does not stop; restart the host")


def await_health(timeout: int) -> None:
    """Checks the components directly, because their pods become Ready up to 20 s later."""
    etcd.wait_until_healthy(timeout)
    await_components(timeout)


def await_components(timeout: int) -> None:
    api.kubernetes(retry_seconds=timeout).send("GET", "/readyz")

    def unhealthy() -> list[str]:
        return [name for name in CONTROLLERS if not _is_controller_healthy(name)]

    if not wait_until(lambda: not unhealthy(), timeout):
        names = " and ".join(unhealthy())
        raise StepError(f"after {timeout} s, {names} failed the health check; read /var/log/pods")


def _is_controller_healthy(name: str) -> bool:
    # The component has a self-signed certificate.
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    opener = build_opener(ProxyHandler({}), HTTPSHandler(context=context))
    try:
        opener.open(f"https://127.0.0.1:{CONTROLLERS[name]}/healthz", timeout=5).close()
    except OSError:
        return False
    return True
