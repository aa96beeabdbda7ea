"""The checks and steps that upgrade a cluster to the next version on its upgrade path."""

from typing import NamedTuple

from ansible.module_utils.planning import versions
from ansible.module_utils.planning.backup import add_backup_before_upgrade, add_moves
from ansible.module_utils.planning.cluster_state import ClusterState, Host, Json
from ansible.module_utils.planning.containerd_versions import add_installation
from ansible.module_utils.planning.plan import Effect, Plan
from ansible.module_utils.planning.versions import minor, numbers

#: How many minor versions a kubelet may be behind the API servers.
_MAX_SKEW = 3
#: By Kubernetes minor version that brings a new etcd minor: what all members should run before.
_ETCD_BEFORE = {34: "3.5.32", 37: "3.6.11"}


class UpgradeHosts(NamedTuple):
    """The hosts on which this run upgrades the control plane components, and the kubelet."""

    control_plane: list[Host]
    kubelets: list[Host]


def check_upgrade(state: ClusterState, plan: Plan, settings: Json) -> None:
    path, live = settings["path"], versions.live_version(state)
    wanted, running = path[-1], live["version"]
    if unknown := _hosts_of_unknown_version(state, wanted):
        for host in unknown:
            message = f"the API server's version is unknown, so it cannot be changed to {wanted}"
            help = "restore /etc/kubernetes/manifests/kube-apiserver.yaml as kubeadm wrote it"
            plan.refuse(host, "impossible-change", message, help)
        return
    if numbers(running) > numbers(wanted):
        message = f"the control plane runs Kubernetes {running}, and cannot go back to {wanted}"
        help = f"set the version to {running} or later; only `restore` undoes an upgrade"
        plan.refuse(None, "impossible-change", message, help)
        return
    if versions.minors_ahead(live, wanted):
        new_versions = [version for version in path if version not in (running, live["oldest"])]
        _check_published(plan, new_versions, settings["published"])
        _check_unmanaged_nodes(state, plan, wanted)
        _check_etcd(state, plan, minor(running), minor(wanted))

    upgrades_now = any(versions.needs_upgrade(state, host, path[0]) for host in state.joined_hosts)
    # Without the flag, `check_access` has already refused each unreachable host.
    if (upgrades_now or len(path) > 1) and settings["skip_unreachable"] and state.cluster:
        for host in state.hosts_in("unreachable"):
            message = "the host is unreachable, and an upgrade needs every node"
            help = "bring it back, or remove it from the spec"
            plan.refuse(host, "host-unreachable", message, help)


def _hosts_of_unknown_version(state: ClusterState, wanted: str) -> list[Host]:
    """The hosts whose API server's version is unreadable, unless all else is already at `wanted`.

    The upgrade would skip such a host's control plane and the backup, but not its kubelet.
    """
    found = set()
    for host in state.joined_hosts:
        found |= {host.facts["api_server_version"], *host.facts["versions"].values()}
        found.add(host.facts["record"].get("upgrading_to", ""))
        if node := state.node(host):
            found.add(node["version"])
    if found - {""} == {wanted}:
        return []
    return [host for host in state.joined_control_plane if not host.facts["api_server_version"]]


def _check_published(plan: Plan, path: list[str], published: list[str]) -> None:
    for version in path:
        if version in published:
            continue
        patches = [each for each in published if minor(each) == minor(version)]
        help = "check the package mirror"
        if patches:
            help = f"the newest is {max(patches, key=numbers)}"
        message = f"the package repository has no Kubernetes {version}"
        plan.refuse(None, "version-unsupported", message, help)


def _check_etcd(state: ClusterState, plan: Plan, running: int, wanted: int) -> None:
    """Only a warning, because the newest patch of the running minor may have no newer etcd."""
    needed, hosts = _ETCD_BEFORE.get(running + 1), state.joined_control_plane
    if not needed or wanted == running or len(hosts) == 1:
        return
    oldest = min((host.facts["etcd_version"] for host in hosts), key=numbers)
    if numbers(oldest) < numbers(needed):
        message = (
            f"Kubernetes 1.{running + 1} has a new minor version of etcd, and etcd supports a "
            f"rolling upgrade to that only from {needed}, not from {oldest or 'an unknown version'}"
        )
        help = (
            f"upgrade to the newest patch of 1.{running} first. If that has no newer etcd, this is "
            "kubeadm's own path; keep a backup off the hosts"
        )
        plan.warn("version-unsupported", message, help)


def _check_unmanaged_nodes(state: ClusterState, plan: Plan, wanted: str) -> None:
    for name in state.unmanaged_nodes:
        node = state.nodes[name]
        if not node["ready"]:
            message = f"node {name} is not Ready, and would block the upgrade of kube-proxy"
        elif not node["version"]:
            message = f"node {name} reports no version, and may be too old for Kubernetes {wanted}"
        elif minor(wanted) - minor(node["version"]) > _MAX_SKEW:
            message = (
                f"node {name} runs {node['version']}, which is too old for Kubernetes {wanted}"
            )
        else:
            continue
        help = "the node is not in the spec, so fix it or delete it yourself"
        plan.refuse(None, "impossible-change", message, help)


def hosts_to_upgrade(state: ClusterState, path: list[str]) -> UpgradeHosts:
    """Empty if this run only repairs the cluster, and a later run upgrades it."""
    if len(path) > 1 and versions.live_version(state)["needs_repair"]:
        return UpgradeHosts([], [])
    hosts = state.joined_hosts
    return UpgradeHosts(
        [host for host in hosts if versions.needs_control_plane_upgrade(host, path[0])],
        [host for host in hosts if versions.needs_kubelet_upgrade(state, host, path[0])],
    )


def add_upgrade(state: ClusterState, plan: Plan, hosts: UpgradeHosts, settings: Json) -> None:
    """All API servers are upgraded first, because no kubelet may be newer than any of them."""
    version = settings["path"][0]
    for host in state.joined_hosts:
        if host in hosts.control_plane or host in hosts.kubelets:
            plan.add_step(host, f"Fetch the packages and images of Kubernetes {version}", "none")
            plan.add_to_group(host, "needs_fetch")
    if hosts.control_plane:
        _add_control_plane_upgrade(state, plan, hosts.control_plane, settings)
    if hosts.control_plane or _is_before_first_drain(state, hosts.kubelets):
        plan.add_to_group(state.primary, "awaits_addons")
    for host in hosts.kubelets:
        pace = "one control plane node at a time" if host.is_control_plane else "in batches"
        step = f"Drain, and restart with the kubelet of {version}, {pace}"
        add_drains(state, plan.add_step(host, step, "restart"), [host])
        add_installation(host, plan, settings, "restart")
        plan.add_to_group(host, "needs_kubelet_upgrade")
    plan.report_fields["upgrade_batches"] = batches(state, hosts.kubelets)
    plan.report_fields["upgrades"] = bool(hosts.control_plane or hosts.kubelets)


def _is_before_first_drain(state: ClusterState, kubelets: list[Host]) -> bool:
    """Whether every kubelet is still to be upgraded, and no earlier run has cordoned a node."""
    if not kubelets or kubelets != state.joined_hosts:
        return False
    nodes = [state.node(host) for host in kubelets]
    return not any(node and node["has_own_cordon"] for node in nodes)


def add_drains(state: ClusterState, effect: Effect, hosts: list[Host]) -> None:
    for node in filter(None, map(state.node, hosts)):
        effect.add_drain(node)


def batches(state: ClusterState, hosts: list[Host]) -> list[list[str]]:
    """The nodes that are drained side by side: the first worker alone, then a quarter."""
    hosts = sorted(hosts, key=lambda host: host.name)
    workers = [state.node_names[host.name] for host in hosts if not host.is_control_plane]
    alone = [state.node_names[host.name] for host in hosts if host.is_control_plane] + workers[:1]
    size = max(len(workers) // 4, 1)
    return [[name] for name in alone] + [
        workers[start : start + size] for start in range(1, len(workers), size)
    ]


def add_later_upgrades(state: ClusterState, plan: Plan, path: list[str]) -> None:
    plan.report_fields["path"] = path
    for later in path[1:]:
        step = f"Then upgrade to Kubernetes {later}: control plane, add-ons, kubelets"
        add_drains(state, plan.add_step(None, step, "restart"), state.joined_hosts)
        plan.report_fields["upgrade_batches"] = batches(state, state.joined_hosts)


def _add_control_plane_upgrade(
    state: ClusterState, plan: Plan, hosts: list[Host], settings: Json
) -> None:
    version = settings["path"][0]
    # One host runs `kubeadm upgrade apply`, unless an earlier run has already finished that.
    first = None
    if len(hosts) == len(state.joined_control_plane):
        interrupted = [host for host in hosts if host.facts["record"].get("upgrading_to")]
        first = interrupted[0] if interrupted else state.primary
        # This includes an attempt that was rolled back, whose backup may be old by now.
        if all(
            versions.runs_other_api_server(host, version) for host in state.joined_control_plane
        ):
            add_backup_before_upgrade(first, plan, settings)
        plan.add_to_group(first, "upgrades_first")
    add_moves(state, plan)
    for host in hosts:
        step = f"Upgrade the control plane to {version}, one node at a time, then the add-ons"
        plan.add_step(host, step, "restart")
        if host is not first:
            plan.add_to_group(host, "upgrades_next")
