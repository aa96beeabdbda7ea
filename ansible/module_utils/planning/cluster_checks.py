"""Guards against a second `kubeadm init`, and against changes that a live cluster cannot take."""

from ansible.module_utils.planning.host_checks import refuse_unreachable
from ansible.module_utils.planning.plan import Plan
from ansible.module_utils.planning.survey import Host, Json, Survey

_CODE = "impossible-change"
_START_AGAIN = "take the change back, or run `down` and create the cluster again"
_IF_LOST = "if the control planes are lost, `restore` a backup, or run `down` to start again"


def check_cluster(survey: Survey, plan: Plan, settings: Json) -> None:
    if not survey.is_founded:
        _check_init(survey, plan, settings["skip_unreachable"])
    elif settings["skip_unreachable"]:
        # The other hosts' files name every control plane.
        for host in survey.having("unreachable"):
            if host.is_control_plane and not survey.address(host):
                refuse_unreachable(host, plan)
    for host in survey.members:
        _check_identity(host, plan)
        _check_version(host, plan, settings["version"])
    _check_fixed(survey.members, plan, settings["fixed"])
    for host in survey.having("unmanaged"):
        message = "the host was joined to the cluster by other means"
        plan.refuse(host, _CODE, message, "drain it and run `kubeadm reset` on it, to join it anew")
    for host in survey.having("blank", "unfinished"):
        if host.name in survey.nodes:
            _check_namesake(host, survey.nodes[host.name], plan)


def _check_init(survey: Survey, plan: Plan, skip_unreachable: bool) -> None:
    if silent := [host.name for host in survey.control_planes if not host.facts]:
        # Otherwise each of them is a problem already.
        if skip_unreachable:
            message = f"no cluster is created while {', '.join(silent)} may hold one"
            plan.refuse(None, "unsafe-init", message, "every control plane must answer")
    elif survey.members:
        names = ", ".join(host.name for host in survey.members)
        message = f"the cluster exists, on {names}, but none of these control planes is part of it"
        help = f"check the control planes' addresses; {_IF_LOST}"
        plan.refuse(None, "unsafe-init", message, help)
    elif survey.ca and survey.lead.facts["pending_ca"] != survey.ca:
        message = "ca.crt says that the cluster exists, but none of these hosts is part of it"
        help = f"check the addresses; {_IF_LOST}"
        plan.refuse(None, "unsafe-init", message, help)


def _check_identity(host: Host, plan: Plan) -> None:
    now = {"name": host.name, "role": host.role, "address": host.facts["address"]}
    for key, value in now.items():
        if (then := host.facts["record"][key]) != value:
            message = f"a node's {key} cannot change, here from {then} to {value or 'none'}"
            plan.refuse(host, _CODE, message, _START_AGAIN)


def _check_version(host: Host, plan: Plan, version: str) -> None:
    running = {host.facts["versions"]["kubelet"], host.facts["api_server_version"]}
    if others := sorted(running - {version, ""}):
        message = f"the host runs Kubernetes {others[0]}, and cannot be changed to {version}"
        help = f"set the version to {others[0]}, or upgrade the cluster with kubeadm first"
        plan.refuse(host, _CODE, message, help)


def _check_fixed(members: list[Host], plan: Plan, fixed: dict[str, str]) -> None:
    for key, value in fixed.items():
        if others := {host.facts["record"]["fixed"].get(key, value) for host in members} - {value}:
            message = f"the {key} cannot change, here from {min(others)} to {value}"
            plan.refuse(None, _CODE, message, _START_AGAIN)


def _check_namesake(host: Host, node: Json, plan: Plan) -> None:
    """The old Node is deleted before the host joins, so it must not be another live machine."""
    if node["address"] == host.facts["address"]:
        return
    instance = host.wanted["marks"]["instance"]
    was_recreated = instance and instance != node["marks"].get("instance")
    if host.is_control_plane or (node["alive"] and not was_recreated):
        message = f"the cluster has a node of this name on another machine, at {node['address']}"
        plan.refuse(host, _CODE, message, "give the new host another name")
