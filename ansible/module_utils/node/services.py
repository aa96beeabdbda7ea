"""Tracks managed services. Each is a set of files, and a systemd unit to restart when they change.

A service's digest is recorded only after the restart, so an interrupted run is noticed.
"""

import json
from pathlib import Path
from typing import Any

from ansible.module_utils.node import files
from ansible.module_utils.node.commands import run, try_run

Service = dict[str, Any]

_RECORDS = files.STATE / "services.json"


def mode_of(file: dict[str, str]) -> int:
    return int(file.get("mode", "0644"), 8)


def wanted_digest(service: Service) -> str:
    return _digest([(each["path"], each["content"], mode_of(each)) for each in service["files"]])


def present_digest(record: Service) -> str:
    """Empty if a file was edited or deleted, or if the unit is not running."""
    contents = []
    for path in record["paths"]:
        if found := files.content_and_mode(Path(path)):
            contents.append((path, *found))
    if _digest(contents) != record["digest"]:
        return ""
    if record["unit"] and not _is_running(record["unit"]):
        return ""
    return str(record["digest"])


def records() -> dict[str, Service]:
    return files.read_json(_RECORDS)


def save_record(service: Service, paths: list[str], digest: str) -> None:
    record = {key: service.get(key, "") for key in ("unit", "command")}
    record["lasting"] = service.get("lasting", False)
    _save({**records(), service["name"]: {**record, "paths": paths, "digest": digest}})


def remove(name: str) -> None:
    remaining = records()
    record = remaining.pop(name)
    if record["unit"]:
        # The unit's file may be gone already, or never have been written.
        try_run("systemctl", "disable", "--no-reload", record["unit"])
        if try_run("systemctl", "is-active", record["unit"]).stdout.strip() != "inactive":
            run("systemctl", "stop", record["unit"])
    for path in record["paths"]:
        remove_file(path)
    if record.get("command"):
        run("sh", "-c", record["command"])
    _save(remaining)


def remove_file(path: str) -> None:
    file = Path(path)
    file.unlink(missing_ok=True)
    # An empty directory for a registry would still override containerd's default mirror.
    if file.name == "hosts.toml" and file.parent.is_dir() and not any(file.parent.iterdir()):
        file.parent.rmdir()


def _save(all_records: dict[str, Service]) -> None:
    """The file is private, because a digest may cover a password."""
    files.write(_RECORDS, json.dumps(all_records, indent=2), 0o600)


def _digest(contents: list[tuple[str, str, int]]) -> str:
    return files.digest(json.dumps(sorted(contents)))


def _is_running(unit: str) -> bool:
    shown = run("systemctl", "show", "--property=ActiveState,UnitFileState", unit)
    return set(shown.split()) == {"ActiveState=active", "UnitFileState=enabled"}
