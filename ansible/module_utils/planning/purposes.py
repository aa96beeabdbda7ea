"""The planner of each playbook, by `probe_purpose`."""

from collections.abc import Callable

from ansible.module_utils.planning import quorum
from ansible.module_utils.planning.backup import plan_backup
from ansible.module_utils.planning.certs import plan_certs
from ansible.module_utils.planning.cluster_checks import check_cluster
from ansible.module_utils.planning.cluster_state import ClusterState, Json
from ansible.module_utils.planning.containerd import check_passwords
from ansible.module_utils.planning.containerd_versions import check_containerd
from ansible.module_utils.planning.encryption import check_encryption, plan_rotation
from ansible.module_utils.planning.evictions import check_evictions, nodes_losing_pods
from ansible.module_utils.planning.firewalls import check_firewalls
from ansible.module_utils.planning.host_checks import check_access, check_requirements
from ansible.module_utils.planning.network_checks import check_network
from ansible.module_utils.planning.patch import plan_patch
from ansible.module_utils.planning.plan import Plan
from ansible.module_utils.planning.removals import add_removals, describe_removal, find_removals
from ansible.module_utils.planning.restore import plan_restore
from ansible.module_utils.planning.up import UpPlanner
from ansible.module_utils.planning.upgrade import check_upgrade


def _plan_up(state: ClusterState, plan: Plan, settings: Json) -> None:
    check_access(state, plan, settings["skip_unreachable"])
    check_requirements(state, plan, settings)
    check_network(state, plan, settings)
    check_firewalls(state, plan, settings)
    check_containerd(state, plan, settings)
    check_passwords(plan, settings)
    check_cluster(state, plan, settings)
    check_encryption(state, plan, settings)
    check_upgrade(state, plan, settings)
    removals = find_removals(state, plan, settings)
    quorum.check_members_are_known(state, plan)
    quorum.check_members_match_hosts(state, plan)
    quorum.check_quorum(state, plan, removals)
    if settings["after_recovery"] and not state.cluster:
        message = state.primary.result.get("api_error", "the API server does not respond")
        help = (
            "a majority of the control plane nodes must be running; "
            "read `journalctl -u kubelet` and /var/log/pods on them"
        )
        plan.refuse(state.primary, "host-unreachable", message, help)
    if not plan.has_problems:
        check_evictions(state, plan, settings, nodes_losing_pods(state, settings, removals))
    if not plan.has_problems:
        UpPlanner(state, plan, settings).add_steps(removals)


def _plan_down(state: ClusterState, plan: Plan, settings: Json) -> None:
    check_access(state, plan, settings["skip_unreachable"])
    if plan.has_problems:
        return
    for host in state.inspected_hosts:
        facts = host.facts
        has_leftovers = facts["has_cluster_services"] or facts["pending_ca"] or facts["has_backups"]
        if state.host_states[host.name] != "blank" or has_leftovers:
            plan.add_step(host, "Reset the host", "data-loss")
            plan.add_to_group(host, "needs_reset")
    if state.ca or settings["kubeconfig"]:
        plan.add_step(None, "Delete ca.crt and the kubeconfig", "none")
        plan.add_to_group(state.primary, "deletes_local_files")


def _plan_retire(state: ClusterState, plan: Plan, settings: Json) -> None:
    """The nodes' machines are about to be deleted, so an unreachable one needs no reset."""
    if not state.cluster:
        message = "no API server responds, so no node can be drained"
        plan.refuse(None, "host-unreachable", message, "repair the control plane first")
    quorum.check_members_are_known(state, plan)
    host_names = {state.node_names[host.name]: host.name for host in state.joined_hosts}
    # A Node that has registered again lacks the control plane label, so the inventory counts too.
    control_plane = {state.node_names[host.name] for host in state.control_plane_hosts}
    names = [name for name in settings["nodes_to_remove"] if name in state.nodes]
    removals = [describe_removal(state, name) for name in names]
    for removal in removals:
        removal.host = host_names.get(removal.name, "")
        if removal.is_control_plane or removal.name in control_plane:
            message = f"{removal.name} is a control plane node"
            help = "remove it from the inventory, and run up.yml"
            plan.refuse(None, "impossible-change", message, help)
    check_evictions(state, plan, settings, names)
    add_removals(state, plan, removals, "last")


def _plan_kubeconfig(state: ClusterState, plan: Plan, _: Json) -> None:
    if state.is_initialized:
        plan.add_step(None, "Save the kubeconfig", "none")
        plan.add_to_group(state.primary, "kubeconfig_source")
        return
    check_access(state, plan, skip_unreachable=False)
    if not plan.has_problems:
        message = "no control plane host is part of a cluster"
        plan.refuse(None, "impossible-change", message, "create the cluster first, with `up`")


PURPOSES: dict[str, Callable[[ClusterState, Plan, Json], None]] = {
    "up": _plan_up,
    "down": _plan_down,
    "retire": _plan_retire,
    "kubeconfig": _plan_kubeconfig,
    "backup": plan_backup,
    "restore": plan_restore,
    "certs": plan_certs,
    "patch": plan_patch,
    "rotate_key": plan_rotation,
}
