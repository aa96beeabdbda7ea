"""Finds in a unit's journal why it does not start."""

import re
import subprocess
import time
from pathlib import Path
from typing import Any

from ansible.module_utils.node.commands import StepError, run, run_until, tail, try_run

_LINES = 400
_ERRORS = 20
_LONGEST_LINE = 1000
#: A unit that systemd has just restarted is active for a moment before it exits again.
_STEADY_SECONDS = 5
#: The kubelet restarts every 10 s. Fewer exits than this may be a race with containerd.
_EXITS = 3
#: The last words of the kubelet and of containerd.
_FATAL = re.compile(
    r'"command failed"|^(Error|containerd): |^F\d{4} |level=fatal|^panic: '
    r'|"Failed to start ContainerManager"|"Failed to start cAdvisor"|Failed to (locate|execute) '
)
_ERROR = re.compile(r"^E\d{4} |level=error")
#: klog's level, time, thread and source.
_HEADER = re.compile(r"^[EF]\d{4} [\d:.]+ +\d+ \S+\] ")
#: A new kubelet exits with this until kubeadm has configured it.
_UNCONFIGURED = re.compile(r"/var/lib/kubelet/config\.yaml.*no such file")


class KubeletError(StepError):
    code = "kubelet-failed"


def _read(unit: str, since: float | None) -> subprocess.CompletedProcess[str]:
    start = "--boot" if since is None else f"--since=@{int(since)}"
    return try_run("journalctl", "--unit", unit, start, f"--lines={_LINES}", "--output=cat")


def _matching(pattern: re.Pattern[str], text: str) -> list[str]:
    lines = filter(pattern.search, text.splitlines())
    return [_HEADER.sub("", line)[:_LONGEST_LINE] for line in lines]


def start_failure(unit: str, since: float) -> StepError:
    """Quotes the unit's own error or, if it has none, the end of its journal."""
    text = _read(unit, since).stdout
    cause = (_matching(_FATAL, text) or [tail(text)])[-1]
    return (KubeletError if unit == "kubelet" else StepError)(f"{unit} did not start:\n{cause}")


def output(unit: str, since: float) -> str:
    """The end of what the unit has logged since then."""
    try_run("journalctl", "--sync")
    return tail(_read(unit, since).stdout)


def _kubelet_exits(since: float) -> list[str]:
    exits = _matching(_FATAL, _read("kubelet", since).stdout)
    return [line for line in exits if not _UNCONFIGURED.search(line)]


def run_kubeadm(*arguments: str | Path) -> None:
    """Stops once the kubelet keeps exiting. kubeadm would wait for minutes, and not say why."""
    started = time.time()

    def keeps_exiting() -> bool:
        return len(_kubelet_exits(started)) >= _EXITS and _state("kubelet") == "failing"

    try:
        run_until(keeps_exiting, "kubeadm", *arguments)
    except StepError:
        if _kubelet_exits(started) and _state("kubelet") == "failing":
            raise start_failure("kubelet", started) from None
        raise


def _show(unit: str) -> dict[str, str]:
    names = "LoadState,ActiveState,MainPID,NRestarts"
    lines = run("systemctl", "show", f"--property={names}", unit).splitlines()
    return dict(line.split("=", 1) for line in lines)


def _state(unit: str) -> str:
    shown = _show(unit)
    if shown["LoadState"] == "not-found":
        return "missing"
    if shown["ActiveState"] == "inactive":
        return "stopped"
    if shown["ActiveState"] != "active":
        return "failing"
    if shown["NRestarts"] != "0":
        time.sleep(_STEADY_SECONDS)
        if _show(unit)["MainPID"] != shown["MainPID"]:
            return "failing"
    return "running"


def describe(unit: str) -> dict[str, Any]:
    state, journal = _state(unit), _read(unit, None)
    exits = _matching(_FATAL, journal.stdout) if state == "failing" else []
    return {
        "state": state,
        "fatal": exits[-1] if exits else None,
        "errors": _matching(_ERROR, journal.stdout)[-_ERRORS:],
        "unreadable": f"journalctl failed: {tail(journal.stderr)}" if journal.returncode else None,
    }
