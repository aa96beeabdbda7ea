"""Plans the backups: that of backup.yml, the one before an upgrade, and the first scheduled one."""

from ansible.module_utils.node.membership import BACKUPS
from ansible.module_utils.planning.cluster_state import ClusterState, Host, Json
from ansible.module_utils.planning.host_checks import check_access
from ansible.module_utils.planning.plan import Plan


def plan_backup(state: ClusterState, plan: Plan, settings: Json) -> None:
    """One usable node is enough, so problems of the others are reported only if there is none."""
    requested, is_stored = settings["extra"]["node"], settings["extra"]["is_stored"]
    names = [host.name for host in state.control_plane_hosts]
    if requested and requested not in names:
        message = f"{requested} is not a control plane node"
        plan.refuse(None, "invalid-value", message, f"name one of {', '.join(names)}")
        return

    source = _choose_source(state, requested, is_stored)
    if not source:
        check_access(state, plan, skip_unreachable=False)
        if not plan.has_problems:
            subject = f"{requested} is not" if requested else "no control plane host is"
            help = "create the cluster with `up`, or bring it back with `restore`"
            plan.refuse(None, "cluster-not-found", f"{subject} part of a cluster", help)
        return

    if requested and not is_stored and source not in state.serving_hosts:
        message = f"{requested} does not serve the API, so its data may lack the latest writes"
        plan.warn("unhealthy", message, "if you have a choice, name the node that stopped last")
    plan.add_step(source, "Download a backup", "none")
    plan.add_to_group(source, "backup_source")


def _choose_source(state: ClusterState, requested: str, is_stored: bool) -> Host | None:
    # A host that was reset, as by an interrupted restore, still has its stored backups.
    usable_states = ("member", "unfinished", "blank") if is_stored else ("member",)
    for host in state.serving_hosts + state.hosts_in(*usable_states):
        if host.is_control_plane and (not requested or host.name == requested):
            return host
    return None


def add_backup_before_upgrade(host: Host, plan: Plan, settings: Json) -> None:
    # If `backups` is new in this run, age is installed only after the upgrade.
    is_encrypted = settings["encrypts_backups"] and "age" in host.facts["packages"].split()
    path = f"{BACKUPS}/before-{settings['path'][0]}.tar.gz{'.age' if is_encrypted else ''}"
    plan.variables["backup"] = path
    plan.add_step(host, f"Save etcd and the certificate authorities as {path}", "none")
    plan.add_to_group(host, "needs_backup")
    if not is_encrypted:
        _add_move(host, plan)


def add_moves(state: ClusterState, plan: Plan) -> None:
    """An upgrade leaves no archive on a host that is not encrypted, since each has the CA's key."""
    for host in state.joined_control_plane:
        if host.facts["plain_backups"] and not plan.is_in_group(host, "has_plain_backups"):
            _add_move(host, plan)


def _add_move(host: Host, plan: Plan) -> None:
    step = "Move the backups that are not encrypted to backups/ in the output directory"
    plan.add_step(host, step, "none")
    plan.add_to_group(host, "has_plain_backups")


def add_first_scheduled(state: ClusterState, plan: Plan, settings: Json) -> None:
    """It shows now, and not at night, whether new settings work."""
    wanted = settings["backup_digest"]
    for host in state.joined_control_plane + state.new_hosts:
        is_proven = (
            host in state.joined_hosts and host.facts["record"].get("backup_digest") == wanted
        )
        if wanted and host.is_control_plane and not is_proven:
            plan.add_step(host, "Take the first scheduled backup", "none")
            plan.add_to_group(host, "needs_scheduled_backup")
