"""The current state of the cluster, put together from the facts of all hosts."""

from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

CONTROL_PLANE_LABEL = "node-role.kubernetes.io/control-plane"


@dataclass
class Host:
    name: str
    is_control_plane: bool
    #: The result of the `node_facts` task: the facts, or why the module could not run.
    result: Json
    #: The text of /etc/os-release, for a host on which `node_facts` could not run.
    os_release: str = ""
    #: The desired state of the host, from `probe_wanted_here` in the probe role.
    wanted: Json = field(default_factory=dict)
    #: The `address`, `port` and `user` that the inventory gives for SSH.
    login: Json = field(default_factory=dict)

    @property
    def facts(self) -> Json:
        """Empty if the host could not be inspected."""
        return facts_of(self.result)

    @property
    def role(self) -> str:
        return "control plane" if self.is_control_plane else "worker"


class ClusterState:
    def __init__(self, hosts: list[Host], ca: str) -> None:
        self.hosts = hosts
        #: The fingerprint of the local ca.crt, or empty if there is no such file.
        self.ca = ca
        self.host_states = {host.name: _host_state(host, ca) for host in hosts}
        self.inspected_hosts = [host for host in hosts if host.facts]
        self.control_plane_hosts = [host for host in hosts if host.is_control_plane]
        self.joined_hosts = self.hosts_in("member")
        self.new_hosts = self.hosts_in("blank", "unfinished")
        self.joined_control_plane = [host for host in self.joined_hosts if host.is_control_plane]
        #: The hosts whose own API server responded.
        self.serving_hosts = [host for host in self.joined_hosts if "cluster" in host.result]
        self.is_initialized = bool(self.joined_control_plane)
        #: The control plane host that runs the cluster-wide tasks.
        self.primary = self._choose_primary()

        #: What the API server reported. Empty if no API server of this cluster responds.
        self.cluster: Json = self.primary.result["cluster"] if self.serving_hosts else {}
        self.nodes: dict[str, Json] = self.cluster["nodes"] if self.cluster else {}
        #: The inventory name and SSH login of each Node, as an earlier run recorded them.
        self.recorded_hosts: Json = self.cluster["recorded_hosts"] if self.cluster else {}
        #: Empty if no host could list them. `quorum.check_members_are_known` refuses that.
        self.etcd_members = self._find_etcd_members()

        #: The Node name of each host. It differs for a renamed host, as a Node cannot be renamed.
        self.node_names = {host.name: self._node_name(host) for host in hosts}
        #: Nodes that these playbooks joined, and that the inventory no longer lists.
        self.removed_nodes: list[str] = []
        #: Nodes that are not in the inventory, and that something else joined.
        self.unmanaged_nodes: list[str] = []
        for name in sorted(self.nodes.keys() - self.node_names.values()):
            if self.nodes[name]["marks"] or name in self.recorded_hosts:
                self.removed_nodes.append(name)
            else:
                self.unmanaged_nodes.append(name)

    def hosts_in(self, *states: str) -> list[Host]:
        return [host for host in self.hosts if self.host_states[host.name] in states]

    @property
    def verifies_kubelets(self) -> bool:
        """Whether an API server verifies the kubelets' certificates, or could without harm."""
        if any(host.facts["verifies_kubelets"] for host in self.joined_control_plane):
            return True
        if self.joined_hosts and self.hosts_in("unreachable"):
            return False
        return all(host.facts["has_signed_kubelet"] for host in self.joined_hosts)

    def node(self, host: Host) -> Json:
        """The host's Node. Empty if it has none."""
        return self.nodes.get(self.node_names[host.name], {})

    def has_live_node(self, host: Host) -> bool:
        node = self.node(host)
        return bool(node) and node["alive"]

    def address(self, host: Host) -> str:
        """Empty if neither the host nor its Node could tell."""
        source = host.facts or self.node(host)
        return str(source["address"]) if source else ""

    def login(self, node: str) -> Json:
        """How SSH reaches a Node's host: as it was recorded, or else at the Node's address."""
        if node in self.recorded_hosts:
            return dict(self.recorded_hosts[node]["login"])
        return {"address": self.nodes[node]["address"]}

    def _choose_primary(self) -> Host:
        if self.serving_hosts:
            return self.serving_hosts[0]
        if self.joined_control_plane:
            return self.joined_control_plane[0]
        # An interrupted `kubeadm init` has to resume on the host that holds the new CA's key.
        for host in self.control_plane_hosts:
            if self.ca and host.facts and host.facts["pending_ca"] == self.ca:
                return host
        return self.control_plane_hosts[0]

    def _find_etcd_members(self) -> list[Json]:
        for host in [self.primary, *self.joined_control_plane]:
            if "etcd" in host.result:
                return list(host.result["etcd"])
        return []

    def _node_name(self, host: Host) -> str:
        if self.host_states[host.name] == "member":
            return str(host.facts["record"]["name"])
        if not host.facts:
            for name in self.nodes:
                if is_same_ssh_target(self.login(name), host.login):
                    return name
        return host.name

    def _control_plane_addresses(self) -> list[str]:
        """Includes those of etcd's members, which can be listed even when the API is down."""
        labelled = [node for node in self.nodes.values() if CONTROL_PLANE_LABEL in node["labels"]]
        return sorted({each["address"] for each in labelled + self.etcd_members} - {""})

    def for_templates(self) -> Json:
        addresses = {host.name: self.address(host) for host in self.hosts if self.address(host)}
        mtus = [host.facts["mtu"] for host in self.inspected_hosts if host.facts["mtu"]]
        has_all_addresses = all(host.name in addresses for host in self.control_plane_hosts)
        node_keys = ("address", "pod_cidr", "ready", "has_own_cordon")
        return {
            "ca": self.ca,
            "host_states": self.host_states,
            "inspected_hosts": [host.name for host in self.inspected_hosts],
            "node_names": self.node_names,
            "primary": self.primary.name,
            "addresses": addresses,
            "node_addresses": {self.node_names[name]: each for name, each in addresses.items()},
            "control_plane_addresses": self._control_plane_addresses(),
            "can_render_templates": bool(mtus) and has_all_addresses,
            "serving_hosts": [host.name for host in self.serving_hosts],
            "verifies_kubelets": self.verifies_kubelets,
            "mtu": min(mtus, default=0),
            "nodes": {
                name: {key: node[key] for key in node_keys} for name, node in self.nodes.items()
            },
        }


def facts_of(result: Json) -> Json:
    """The facts in a result of `node_facts`. Empty if the module could not run."""
    facts: Json = result.get("ansible_facts", {}).get("node", {})
    return facts


def is_same_ssh_target(one: Json, other: Json) -> bool:
    return all(one.get(key) == other.get(key) for key in ("address", "port"))


def setting_name(key: str) -> str:
    """How messages name a key of `cluster_fixed`. Hosts and backups store the keys themselves."""
    return key.replace("range", "CIDR")


def _host_state(host: Host, ca: str) -> str:
    """One of:

    unreachable  SSH cannot connect
    unknown      SSH connects, but `node_facts` failed
    blank        no Kubernetes is set up on the host
    foreign      the host belongs to another cluster
    unmanaged    something else joined the host to this cluster
    unfinished   a join or a reset was interrupted
    member       the host has joined this cluster
    """
    if not host.facts:
        return "unreachable" if host.result.get("unreachable") else "unknown"
    if not host.facts["cluster_files"]:
        # A manual `kubeadm reset` leaves only the record.
        return "unfinished" if host.facts["record"] else "blank"
    if not ca or host.facts["ca"] != ca:
        return "foreign"
    if not host.facts["record"]:
        return "unmanaged"
    return "member" if host.facts["is_joined"] else "unfinished"
