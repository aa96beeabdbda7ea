"""Plans the kubelets' serving certificates, and has the API servers verify them once all exist."""

from ansible.module_utils.planning.cluster_state import ClusterState, Json
from ansible.module_utils.planning.plan import Plan


def add_verification(state: ClusterState, plan: Plan, settings: Json) -> bool:
    """Returns whether the API servers are reconfigured for it."""
    if not settings["verify_kubelets"]:
        return False
    for host in state.joined_hosts:
        if not host.facts["has_signed_kubelet"]:
            plan.add_step(host, "Wait for the kubelet's serving certificate", "none")
            plan.add_to_group(host, "awaits_kubelet_certificate")
    if state.verifies_kubelets:
        return False
    if unreachable := ", ".join(host.name for host in state.hosts_in("unreachable")):
        message = f"the kubelets' certificates are not verified yet, because {unreachable} has none"
        plan.warn("host-unreachable", message, "run `up` again once every host is reachable")
        return False
    for host in state.joined_control_plane:
        step = "Verify the kubelets' certificates, and restart the API servers one at a time"
        plan.add_step(host, step, "restart")
        plan.add_to_group(host, "starts_verifying")
    for host in state.new_hosts:
        plan.add_to_group(host, "joins_verifying")
    if others := ", ".join(state.unmanaged_nodes):
        message = f"`kubectl logs` and `exec` will fail on {others}, unless the cluster's CA signs"
        help = "give those kubelets `serverTLSBootstrap: true`, and approve their requests yourself"
        plan.warn("stray-node", f"{message} their kubelets' certificates", help)
    return True
