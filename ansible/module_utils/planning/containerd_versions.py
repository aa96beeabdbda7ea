"""Gives a host a containerd that supports the Kubernetes version, whenever it has no pods."""

from ansible.module_utils.planning.cluster_state import ClusterState, Host, Json
from ansible.module_utils.planning.plan import Impact, Plan
from ansible.module_utils.planning.versions import numbers

#: From this Kubernetes version, the kubelet does not start with containerd 1.
_NEEDS_CONTAINERD_2 = [1, 38]


def containerd_minimum(kubernetes: str, minimums: dict[str, str]) -> str:
    """`minimums` holds from each minor version on. Empty for a version before the first."""
    applying = [each for each in minimums if numbers(each) <= numbers(kubernetes)]
    return minimums[max(applying, key=numbers)] if applying else ""


def _is_too_old(host: Host, settings: Json) -> bool:
    """Also true if the host has none, since its distribution's may be too old."""
    return numbers(host.facts["containerd"]["version"]) < numbers(settings["containerd_minimum"])


def _is_held(host: Host) -> bool:
    return host.facts["containerd"]["package"] in host.facts["held"]


def check_containerd(state: ClusterState, plan: Plan, settings: Json) -> None:
    wanted = settings["version"]
    for host in filter(_is_held, state.inspected_hosts):
        version = host.facts["containerd"]["version"]
        if numbers(wanted) >= _NEEDS_CONTAINERD_2 and numbers(version) < [2]:
            message = f"containerd is held at {version}, which the kubelet of {wanted} refuses"
            help = f"run `apt-mark unhold {host.facts['containerd']['package']}` on the host"
            plan.refuse(host, "unsupported-system", message, help)


def add_installation(host: Host, plan: Plan, settings: Json, impact: Impact) -> None:
    """For a host that is new, or that will be drained."""
    if _is_too_old(host, settings) and not _is_held(host):
        step = f"Install containerd {settings['containerd_minimum']} or later"
        plan.add_step(host, f"{step}, from Docker's repository if no other has it", impact)
        plan.variables["replacing_containerd"].append(host.name)


def warn_of_old_versions(state: ClusterState, plan: Plan, settings: Json) -> None:
    kept = [
        h for h in state.inspected_hosts if h.name not in plan.variables["replacing_containerd"]
    ]
    names = [host.name for host in kept if _is_too_old(host, settings)]
    if names and len(settings["path"]) == 1:
        message = (
            f"{', '.join(names)}: containerd is older than {settings['containerd_minimum']}, "
            f"the first that supports Kubernetes {settings['version']}"
        )
        help = "`patch` or the next upgrade replaces it, unless its package is held"
        plan.warn("unsupported-system", message, help)
