"""Writes the files of several services and restarts those that changed, in one call.

A service has a `name` and `files`, each with `path`, `content` and perhaps `mode`. Optional:
  unit         enabled, and restarted on a change
  backup       true to keep the files that were there at first, as NAME.before-terrakeel
  started      false to leave the start to someone else
  health_port  where /healthz must answer, and go on answering, after a restart
  proof        a shell command that must succeed after a restart
  wanted       false to remove the service
  lasting      true if it stays when the host is reset
"""

import http.client
import shutil
import time
from pathlib import Path

from ansible.module_utils.node import files
from ansible.module_utils.node import services as managed
from ansible.module_utils.node.commands import StepError, attempt, comes_true, run, tail
from ansible.module_utils.node.module import TEXTS, Json, serve
from ansible.module_utils.node.services import Service

_START_SECONDS = 60
#: The kubelet calls itself healthy before it has tried some settings, such as what to reserve.
_STEADY_SECONDS = 4


def converge(services: list[Service], restart: list[str]) -> Json:
    records = managed.records()
    present = {
        each["name"]: managed.present_digest(records[each["name"]])
        for each in services
        if each["name"] in records
    }
    unwanted = [s for s in services if not s.get("wanted", True) and s["name"] in records]
    outdated = [
        each
        for each in services
        if each.get("wanted", True)
        and (each["name"] in restart or present.get(each["name"]) != managed.wanted_digest(each))
    ]
    for service in unwanted:
        managed.remove(service["name"])
    for service in outdated:
        if service.get("backup") and service["name"] not in records:
            for path in filter(Path.exists, map(Path, _paths(service))):
                shutil.copy2(path, f"{path}.before-terrakeel")
        _write(service, records.get(service["name"], {}).get("paths", []))
    if units := [each["unit"] for each in outdated if "unit" in each]:
        # This also makes systemd read the new files.
        run("systemctl", "enable", *units)
    for service in outdated:
        if "unit" in service and service.get("started", True):
            _restart(service["unit"], int(service.get("health_port", 0)), service.get("proof", ""))
        managed.note(service, _paths(service), managed.wanted_digest(service))
    names = [each["name"] for each in unwanted + outdated]
    return {"changed": bool(names), "msg": ", ".join(names)}


def _paths(service: Service) -> list[str]:
    return [file["path"] for file in service["files"]]


def _write(service: Service, earlier_paths: list[str]) -> None:
    managed.note(service, sorted({*earlier_paths, *_paths(service)}), digest="")
    for stale in set(earlier_paths) - set(_paths(service)):
        managed.remove_file(stale)
    for file in service["files"]:
        path, content, mode = Path(file["path"]), file["content"], managed.mode_of(file)
        if files.state(path) != (content, mode):
            files.write(path, content, mode)


def _restart(unit: str, health_port: int, proof: str) -> None:
    # A unit that failed often is otherwise refused another start.
    attempt("systemctl", "reset-failed", unit)
    has_started = attempt("systemctl", "restart", unit).returncode == 0
    if has_started and health_port:
        has_started = comes_true(lambda: _is_steady(unit, health_port), _START_SECONDS)
    if has_started and proof:
        has_started = comes_true(lambda: attempt("sh", "-c", proof).returncode == 0, _START_SECONDS)
    if not has_started:
        journal = attempt("journalctl", "--unit", unit, "--lines=40", "--output=cat").stdout
        raise StepError(f"{unit} did not start:\n{tail(journal)}")


def _is_steady(unit: str, port: int) -> bool:
    def process() -> str:
        return attempt("systemctl", "show", "--property=MainPID", unit).stdout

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
    serve(converge, {"services": service_list, "restart": TEXTS})
