"""Guards against a second `kubeadm init`, and against changes that a live cluster cannot take."""

from ansible.module_utils.planning.host_checks import refuse_unreachable
from ansible.module_utils.planning.plan import Plan
from ansible.module_utils.planning.survey import Host, Json, Survey

_CODE = "impossible-change"
_START_AGAIN = "take the change back, or run `down` and create the cluster again"
_IF_LOST = "if the control planes are lost, `restore` a backup, or run `down` to start again"
_JOIN_ANEW = "remove the host from the spec, run `up`, and add it again"


def check_cluster(survey: Survey, plan: Plan, settings: Json) -> None:
    if not survey.is_founded:
        _check_init(survey, plan, settings["skip_unreachable"])
    elif settings["skip_unreachable"]:
        # The other hosts' files name every control plane.
        for host in survey.having("unreachable"):
            if host.is_control_plane and not survey.address(host):
                refuse_unreachable(host, plan)
    for host in survey.members:
        _check_identity(host, survey, plan)
    _check_fixed(survey.members, plan, settings["fixed"])
    for host in survey.having("unmanaged"):
        message = "the host was joined to the cluster by other means"
        plan.refuse(host, _CODE, message, "drain it and run `kubeadm reset` on it, to join it anew")
    for host in survey.having("blank", "unfinished"):
        _check_namesake(host, survey, plan)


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


def _check_identity(host: Host, survey: Survey, plan: Plan) -> None:
    for key, value in {"role": host.role, "address": host.facts["address"]}.items():
        if (then := host.facts["record"][key]) != value:
            message = f"a node's {key} cannot change, here from {then} to {value or 'none'}"
            plan.refuse(host, _CODE, message, f"take the change back; or {_JOIN_ANEW}")
    if (node := survey.node_names[host.name]) != host.name:
        message = f"{host.name} stays in the cluster as node {node}, since a Node cannot be renamed"
        plan.warn("renamed-host", message, f"for a Node of the new name, {_JOIN_ANEW}")


def _check_fixed(members: list[Host], plan: Plan, fixed: dict[str, str]) -> None:
    for key, value in fixed.items():
        if others := {host.facts["record"]["fixed"].get(key, value) for host in members} - {value}:
            message = f"the {key} cannot change, here from {min(others)} to {value}"
            plan.refuse(None, _CODE, message, _START_AGAIN)


def _check_namesake(host: Host, survey: Survey, plan: Plan) -> None:
    """The old Node is deleted before the host joins, so it must not be another live machine."""
    node, help = survey.node(host), "give the new host another name"
    for other in survey.hosts:
        if other is not host and survey.node_names[other.name] == host.name:
            plan.refuse(host, _CODE, f"{other.name} is in the cluster under this name", help)
            return
    if not node or node["address"] == host.facts["address"]:
        return
    instance = host.wanted["marks"]["instance"]
    was_recreated = instance and instance != node["marks"].get("instance")
    has_member = any(m["healthy"] and m["address"] == node["address"] for m in survey.etcd)
    if has_member or (node["alive"] and not was_recreated):
        message = f"the cluster has a node of this name on another machine, at {node['address']}"
        plan.refuse(host, _CODE, message, f"{help}; or switch the old one off, and wait a minute")
