"""Plans patch.yml, which updates the hosts' packages and reboots the hosts that need it."""

from ansible.module_utils.planning import quorum, versions
from ansible.module_utils.planning.cluster_state import ClusterState, Host, Json
from ansible.module_utils.planning.containerd import check_passwords
from ansible.module_utils.planning.containerd_versions import add_installation
from ansible.module_utils.planning.evictions import check_evictions
from ansible.module_utils.planning.host_checks import check_running
from ansible.module_utils.planning.plan import Plan
from ansible.module_utils.planning.upgrade import add_drains, batches

_NAMED_PACKAGES = 8
_KUBERNETES = {"kubeadm", "kubectl", "kubelet"}


def plan_patch(state: ClusterState, plan: Plan, settings: Json) -> None:
    check_running(state, plan, settings["skip_unreachable"])
    if plan.has_problems:
        return
    if versions.live_version(state)["is_interrupted"]:
        plan.refuse(None, "impossible-change", "an upgrade is unfinished", "finish it with `up`")
        return
    plan.variables["replacing_containerd"] = []
    in_order = sorted(state.joined_hosts, key=lambda host: (not host.is_control_plane, host.name))
    hosts = [host for host in in_order if _add_steps(host, state, plan, settings)]
    if plan.variables["replacing_containerd"]:
        check_passwords(plan, settings)
    if any(host.is_control_plane for host in hosts):
        _check_quorum(state, plan)
    check_evictions(state, plan, settings, [state.node_names[host.name] for host in hosts])
    plan.report_fields["upgrade_batches"] = batches(state, hosts)


def _add_steps(host: Host, state: ClusterState, plan: Plan, settings: Json) -> bool:
    """Returns whether the host has any."""
    found, node = settings["extra"]["hosts"][host.name], state.node(host)
    add_installation(host, plan, settings, "restart")
    if host.name in plan.variables["replacing_containerd"]:
        plan.add_step(host, "Configure containerd and the trusted certificates", "restart")
    if unheld := ", ".join(_KUBERNETES.intersection(found["packages"])):
        message = f"{unheld} is not held, and would be upgraded without kubeadm"
        plan.refuse(host, "impossible-change", message, "run `up`, which holds it again")
    if found["packages"]:
        plan.add_step(host, f"Update {_listed(found['packages'])}", "none")
    if settings["extra"]["reboots_all"]:
        reboot = "reboot"
    elif found["reboot"]:
        reboot = f"reboot because {found['reboot']}"
    elif (
        found["packages"]
        or host.name in plan.variables["replacing_containerd"]
        or (node and node["has_own_cordon"])
    ):
        reboot = "reboot if the updates need it"
    else:
        return False
    pace = "one control plane node at a time" if host.is_control_plane else "in batches"
    effect = plan.add_step(host, f"Drain, update, and {reboot}, {pace}", "restart")
    add_drains(state, effect, [host])
    plan.add_to_group(host, "needs_patch")
    return True


def _listed(packages: list[str]) -> str:
    more = len(packages) - _NAMED_PACKAGES
    return ", ".join(packages[:_NAMED_PACKAGES]) + (f" and {more} more" if more > 0 else "")


def _check_quorum(state: ClusterState, plan: Plan) -> None:
    quorum.check_members_are_known(state, plan)
    voters = [member for member in state.etcd_members if member["is_voter"]]
    if unhealthy := ", ".join(member["address"] for member in voters if not member["healthy"]):
        message = f"no control plane node can restart safely while etcd is unhealthy at {unhealthy}"
        plan.refuse(None, "quorum-at-risk", message, "repair or remove that node first, with `up`")
    elif len(voters) == 1:
        step = "The API is unavailable while the only control plane node reboots"
        plan.add_step(None, step, "restart")
    elif len(voters) == 2:
        step = "etcd has no quorum while either of its two members reboots"
        plan.add_step(None, step, "outage").address = "etcd"
