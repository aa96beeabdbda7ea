import http.client
import shutil
import time
from pathlib import Path

from ansible.module_utils.node import files, journal
from ansible.module_utils.node import services as managed
from ansible.module_utils.node.commands import run, try_run, wait_until
from ansible.module_utils.node.module import TEXTS, Json, run_module
from ansible.module_utils.node.services import Service

DOCUMENTATION = """
module: managed_services
short_description: &summary >-
  Writes the files of several services and restarts those that changed, in one call
description: *summary
options:
  services:
    description:
      - >-
        Each has a `name` and `files`, each with `path`, `content` and an optional `mode`. The other
        keys are optional.
      - >-
        `unit` is the systemd unit to enable, and to restart on a change.
      - >-
        `command` is a shell command to run after the files have changed or were removed.
      - >-
        `keeps_old` is true to leave the files of an earlier version in place.
      - >-
        `backup` is true to keep the original files, as NAME.before-terrakeel.
      - >-
        `started` is false if something else starts the unit.
      - >-
        `health_port` is the port on which /healthz must keep responding after a restart.
      - >-
        `health_command` is a shell command that must succeed after a restart.
      - >-
        `wanted` is false to remove the service.
      - >-
        `lasting` is true if the service stays when the host is reset.
    type: list
    elements: dict
    required: true
  restart:
    description: The names of the services to restart even if nothing has changed.
    type: list
    elements: str
  secrets:
    description: Texts in the files that Ansible must mask wherever it logs them.
    type: list
    elements: str
"""

_START_SECONDS = 60
#: The kubelet reports healthy before it has applied some settings, such as reserved resources.
_STEADY_SECONDS = 4


def converge(services: list[Service], restart: list[str], secrets: list[str]) -> Json:
    records = managed.records()
    unwanted, outdated = [], []
    for service in services:
        name = service["name"]
        if not service.get("wanted", True):
            if name in records:
                unwanted.append(service)
        elif name in restart or not _is_current(service, records):
            outdated.append(service)

    for service in unwanted:
        managed.remove(service["name"])
    for service in outdated:
        if service.get("backup") and service["name"] not in records:
            for path in _paths(service):
                if files.exists(Path(path)):
                    shutil.copy2(path, f"{path}.before-terrakeel")
        earlier_paths = records.get(service["name"], {}).get("paths", [])
        _write(service, [] if service.get("keeps_old") else earlier_paths)
        if "command" in service:
            run("sh", "-c", service["command"])
    if units := [each["unit"] for each in outdated if "unit" in each]:
        # This also makes systemd read the new files.
        run("systemctl", "enable", *units)
    for service in outdated:
        if "unit" in service and service.get("started", True):
            _restart(service)
        managed.save_record(service, _paths(service), managed.wanted_digest(service))
    names = [each["name"] for each in unwanted + outdated]
    return {"changed": bool(names), "msg": ", ".join(names)}


def _is_current(service: Service, records: dict[str, Service]) -> bool:
    if service["name"] not in records:
        return False
    return managed.present_digest(records[service["name"]]) == managed.wanted_digest(service)


def _paths(service: Service) -> list[str]:
    return [file["path"] for file in service["files"]]


def _write(service: Service, earlier_paths: list[str]) -> None:
    managed.save_record(service, sorted({*earlier_paths, *_paths(service)}), digest="")
    for stale in set(earlier_paths) - set(_paths(service)):
        managed.remove_file(stale)
    for file in service["files"]:
        path, content, mode = Path(file["path"]), file["content"], managed.mode_of(file)
        if files.content_and_mode(path) != (content, mode):
            files.write(path, content, mode)


def _restart(service: Service) -> None:
    unit, port = service["unit"], int(service.get("health_port", 0))
    command, started = service.get("health_command"), time.time()
    # Otherwise systemd's start limit may refuse a unit that has failed often.
    try_run("systemctl", "reset-failed", unit)
    has_started = try_run("systemctl", "restart", unit).returncode == 0
    if has_started and port:
        has_started = wait_until(lambda: _is_steady(unit, port), _START_SECONDS)
    if has_started and command:
        has_started = wait_until(lambda: _succeeds(command), _START_SECONDS)
    if not has_started:
        raise journal.start_failure(unit, started)


def _succeeds(command: str) -> bool:
    return try_run("sh", "-c", command).returncode == 0


def _is_steady(unit: str, port: int) -> bool:
    def process() -> str:
        return try_run("systemctl", "show", "--property=MainPID", unit).stdout

    if not _is_healthy(port):
        return False
    first = process()
    time.sleep(_STEADY_SECONDS)
    return _is_healthy(port) and process() == first


def _is_healthy(port: int) -> bool:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=2)
    try:
        connection.request("GET", "/healthz")
        return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()


if __name__ == "__main__":
    service_list = {"type": "list", "elements": "dict", "required": True}
    secret_list = {**TEXTS, "no_log": True}
    run_module(converge, {"services": service_list, "restart": TEXTS, "secrets": secret_list})
