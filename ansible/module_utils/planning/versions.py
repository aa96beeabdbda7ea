"""Which versions the cluster runs, and which it goes through to reach the wanted one."""

import re

from ansible.module_utils.planning.survey import Host, Json, Survey


def numbers(version: str) -> list[int]:
    return [int(each) for each in re.findall(r"\d+", version)]


def minor(version: str) -> int:
    return numbers(version)[1]


def package_repository(version: str, mirror: str) -> str:
    return f"{mirror.rstrip('/')}/core:/stable:/v1.{minor(version)}/deb"


def live_version(survey: Survey) -> Json:
    """That of the newest API server, and whether all else is in order at it."""
    servers = [host.facts["api_server_version"] for host in survey.members]
    version = max(servers, key=numbers, default="")
    is_settled = (
        not survey.having("blank", "unfinished")
        and all(survey.node(host).get("alive") for host in survey.members)
        and not any(is_behind(survey, host, version) for host in survey.members)
    )
    return {"version": version, "is_settled": is_settled}


def minors_ahead(live: Json, wanted: str) -> list[str]:
    """Those whose repositories an upgrade installs from."""
    if not live["version"] or numbers(wanted) <= numbers(live["version"]):
        return []
    first = min(minor(live["version"]) + 1, minor(wanted))
    return [f"1.{each}" for each in range(first, minor(wanted) + 1)]


def upgrade_path(live: Json, wanted: str, published: list[str]) -> list[str]:
    """The version that this run works toward, and those of the runs after it.

    Hosts join, and an interrupted upgrade ends, before the next begins. A minor on the way is
    taken at its newest patch; if none is published, it is named alone.
    """
    ahead = minors_ahead(live, wanted)
    if not ahead:
        return [wanted]
    between = [
        max((v for v in published if v.startswith(f"{each}.")), key=numbers, default=each)
        for each in ahead[:-1]
    ]
    return [*([] if live["is_settled"] else [live["version"]]), *between, wanted]


def is_behind(survey: Survey, host: Host, version: str) -> bool:
    """A control plane that has begun a later version, and fell back, is not."""
    has_server = host.facts["api_server_version"] in (version, "")
    is_unfinished = host.facts["record"].get("upgrading_to") == version
    return is_unfinished or not has_server or needs_new_kubelet(survey, host, version)


def needs_new_control_plane(host: Host, version: str) -> bool:
    has_server = host.facts["api_server_version"] in (version, "")
    return bool(host.facts["record"].get("upgrading_to")) or not has_server


def needs_new_kubelet(survey: Survey, host: Host, version: str) -> bool:
    """The package may have been installed without the kubelet's restart."""
    found = {host.facts["versions"]["kubelet"], survey.node(host).get("version", "")}
    return bool(found - {version, ""})
