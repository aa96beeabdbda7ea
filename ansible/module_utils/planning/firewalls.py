"""Finds out whether a host's ufw or firewalld would keep a new node from working."""

from ansible.module_utils.planning.cluster_state import ClusterState, Host, Json
from ansible.module_utils.planning.plan import Plan

_API, _ETCD, _KUBELET = [6443], [2379, 2380], [10250]
_ALLOW = {
    "ufw": "ufw allow from {source}",
    "firewalld": "firewall-cmd --permanent --zone=trusted --add-source={source}",
}


def ports_to_test(state: ClusterState) -> dict[str, list[Json]]:
    """By host, what it must reach behind a firewall. Nodes that already work are not tested."""
    hosts = [host for host in state.inspected_hosts if host.facts["address"]]
    targets: dict[str, list[Json]] = {}
    for server in [host for host in hosts if host.facts["firewall"]]:
        for client in hosts:
            if client is server or not (client in state.new_hosts or server in state.new_hosts):
                continue
            for port in _ports(client, server):
                target = {"host": server.name, "address": server.facts["address"], "port": port}
                targets.setdefault(client.name, []).append(target)
    return targets


def _ports(client: Host, server: Host) -> list[int]:
    if client.is_control_plane:
        return [*_ETCD, *_API, *_KUBELET] if server.is_control_plane else _KUBELET
    return _API if server.is_control_plane else []


def check_firewalls(state: ClusterState, plan: Plan, settings: Json) -> None:
    if not state.new_hosts:
        return
    tested = [
        (host, each) for host in state.inspected_hosts for each in host.wanted["blocked_ports"]
    ]
    for host in [host for host in state.inspected_hosts if host.facts["firewall"]]:
        firewall = host.facts["firewall"]
        allow = _ALLOW[firewall].format(source="CIDR")
        help = f"run `{allow}` for the nodes' subnets and for {settings['fixed']['pod range']}"
        if firewall == "firewalld":
            help += ", and `firewall-cmd --reload`"
        blocked = [
            (client.name, each["port"]) for client, each in tested if each["host"] == host.name
        ]
        if blocked:
            clients = ", ".join(sorted({client for client, _ in blocked}))
            ports = ", ".join(map(str, sorted({port for _, port in blocked})))
            message = f"{firewall} blocks TCP {ports} for {clients}"
            plan.refuse(host, "invalid-network", message, help)
        elif host in state.new_hosts:
            message = f"{firewall} is active on {host.name}, and may block the pods' traffic"
            plan.warn("invalid-network", message, f"unless you have allowed that, {help}")
