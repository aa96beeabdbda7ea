"""Takes a scheduled backup, copies it off the host, and records in the cluster how that went."""

import json
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ansible.module_utils.node import api, backup, files, host_lock, membership
from ansible.module_utils.node.commands import StepError, tail, try_run

SETTINGS = Path("/etc/terrakeel/backups.json")
DIRECTORY = membership.BACKUPS / "scheduled"
#: The ConfigMap that `terrakeel status` reads, with a key for each control plane node.
_RESULTS = "terrakeel-backups"


def take() -> Path:
    settings, started = files.read_json(SETTINGS), datetime.now(timezone.utc)
    try:
        path = _write(settings, started)
        _copy(path, settings["copy_command"])
    except (StepError, OSError):
        # The cause is left to the journal, because the copy command may print a secret.
        _record(started, has_failed=True)
        raise
    _record(started, has_failed=False)
    with host_lock.held():
        membership.update_record(backup_digest=files.digest(files.read(SETTINGS)))
    return path


def _write(settings: dict[str, Any], started: datetime) -> Path:
    # The lock keeps the keys from changing between the snapshot and their copy.
    with host_lock.held():
        node = membership.record()["name"]
        path = DIRECTORY / f"{backup.cluster_name()}-{started:%Y%m%dT%H%M%SZ}-{node}.tar.gz.age"
        membership.BACKUPS.mkdir(mode=0o700, exist_ok=True)
        backup.write(path, settings["recipients"], even_without_quorum=False)
        for old in surplus(files.glob(f"{DIRECTORY}/*.tar.gz.age"), path, settings["keep"]):
            old.unlink()
    return path


def surplus(paths: list[Path], newest: Path, keep: int) -> list[Path]:
    """The newest is never among them, even if the clock has gone back."""
    return sorted(set(paths) - {newest}, reverse=True)[keep - 1 :]


def _copy(path: Path, command: str) -> None:
    if not command:
        return
    result = try_run("sh", "-ec", command, "sh", path)
    if result.returncode != 0:
        cause = tail(result.stderr) or f"exit status {result.returncode}"
        raise StepError(f"{path} was written, but the copy command failed:\n{cause}")


def _record(started: datetime, has_failed: bool) -> None:
    result = json.dumps({"time": f"{started:%Y-%m-%dT%H:%M:%SZ}", "failed": has_failed})
    api.set_config(api.kubernetes(), _RESULTS, {membership.record()["name"]: result})
