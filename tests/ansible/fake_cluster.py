"""Fake machines that run a rendered spec, and the plan that the probe role makes on them."""

import json
from dataclasses import dataclass, field
from types import SimpleNamespace

from ansible.filter_plugins import terrakeel as filters
from ansible.module_utils.node import cluster, marks, services
from ansible.module_utils.node.files import fingerprint
from tests.ansible.fake_hosts import CERTIFICATE, MODIFIED, Machine, Network, System, gather_facts
from tests.ansible.variables import Variables, role_variables

PUBLISHED = ["1.33.4", "1.34.3"]


@dataclass
class Member(Machine):
    """A machine of any name, with what the playbooks have put on it."""

    role: str = "worker"
    packages: tuple = ()
    #: The definitions of its managed services.
    services: tuple = ()
    marks: dict = field(default_factory=lambda: {"labels": {}, "taints": [], "instance": ""})

    def __post_init__(self):
        self.is_control_plane = self.role == "control plane"

    def _node_files(self):
        files, records = {}, {}
        for service in self.services:
            contents = {file["path"]: file["content"] for file in service["files"]}
            files |= contents
            digest = services.wanted_digest(service)
            records[service["name"]] = {"unit": "", "lasting": False, "digest": digest}
            records[service["name"]]["paths"] = list(contents)
        files["/var/lib/terrakeel/services.json"] = json.dumps(records)
        return super()._node_files() | files

    def output_of(self, command):
        output = super().output_of(command)
        if "${Package}" in command:
            output += "".join(f"{name} install installed 1.0-1\n" for name in self.packages)
        return output

    def node(self):
        node = super().node()
        node["spec"]["podCIDR"] = f"10.244.{self.address.rpartition('.')[2]}.0/24"
        if patch := marks.patch_for(cluster.summary(node), self.marks):
            node["metadata"]["labels"] |= patch["metadata"]["labels"]
            node["metadata"]["annotations"] |= patch["metadata"]["annotations"]
            node["spec"] |= patch["spec"]
        return node


class _System(System):
    def _stat(self, path):
        for service in self._machine.services:
            for file in service["files"]:
                if file["path"] == path:
                    mode = 0o100000 | services.mode_of(file)
                    return SimpleNamespace(st_mode=mode, st_mtime=MODIFIED)
        return super()._stat(path)


class FakeCluster(Network):
    """Any address that is not a member's has a blank machine."""

    def __init__(self, members, directory):
        super().__init__(members)
        self.members = {member.address: member for member in members}
        #: Stands for the playbooks' directory, and has ca.crt.
        self._directory = directory
        self._ca_file = str(directory / "ca.crt")
        self.digests, self.recorded_hosts, self.api_url = {}, {}, ""

    @classmethod
    def running(cls, rendered, directory):
        """The cluster as a finished `up` of that spec leaves it."""
        (directory / "ca.crt").write_text(CERTIFICATE)
        bare = cls([_member(name, host) for name, host in rendered.hosts.items()], directory)
        variables = bare._variables(rendered, bare._inspect(rendered))
        members = [
            _member(name, host, **_applied(variables[name]))
            for name, host in rendered.hosts.items()
        ]
        running, first = cls(members, directory), next(iter(variables.values()))
        running.digests, running.api_url = first["cluster_digests"], first["cluster_api_url"]
        for name, host in rendered.hosts.items():
            login = {key: host.get(f"ansible_{key}") for key in ("port", "user")}
            login = {key: value for key, value in login.items() if value}
            login["address"] = host["ansible_host"]
            running.recorded_hosts[name] = {
                "host": name,
                "login": login,
                "address": _machine_address(host),
            }
        return running

    def without(self, names):
        members = [member for member in self.members.values() if member.name not in names]
        rest = FakeCluster(members, self._directory)
        rest.digests, rest.api_url = self.digests, self.api_url
        rest.recorded_hosts = self.recorded_hosts
        return rest

    def response(self, machine, path):
        if path.endswith(cluster.APPLIED):
            return {"data": {**self.digests, "hosts": json.dumps(self.recorded_hosts)}}
        return super().response(machine, path)

    def _facts(self, address, node_address="", virtual_ip="", api_address=""):
        blank = Member(f"blank-{address.replace('.', '-')}", is_blank=True, address=address)
        with _System(self.members.get(address, blank), self).installed():
            return gather_facts(node_address, address, virtual_ip, api_address, 0, 0)

    def _inspect(self, rendered):
        """Ansible's `hostvars` once the probe has inspected each host."""
        hostvars = {}
        for name, host in rendered.hosts.items():
            virtual_ip = host.get("api_virtual_ip", "")
            result = self._facts(
                _machine_address(host),
                host.get("node_address", ""),
                virtual_ip if "control_plane" in host["group_names"] else "",
                virtual_ip or host.get("api_load_balancer", ""),
            )
            hostvars[name] = host | {"probe_result": result, "probe_os_release": {}}
        return hostvars

    def _variables(self, rendered, hostvars, extra=None):
        state = filters.cluster_state(hostvars, list(hostvars), self._ca_file)
        groups = {"control_plane": [], "workers": []}
        for name, host in rendered.hosts.items():
            groups[host["group_names"][0]].append(name)
        removed = [self._facts(each["address"]) | {"item": each} for each in state["removed_hosts"]]
        shared = {
            "playbook_dir": str(self._directory),
            "groups": groups,
            "probe_state": state,
            "probe_published": {"versions": PUBLISHED},
            "probe_removed_hosts": {"results": removed},
            **role_variables("vars"),
            **(extra or {}),
        }
        return {
            name: Variables(
                role_variables("defaults")
                | host
                | shared
                | {"inventory_hostname": name}
                | {"ansible_facts": hostvars[name]["probe_result"]["ansible_facts"]}
            )
            for name, host in rendered.hosts.items()
        }

    def plan(self, rendered, **extra):
        """The probe role's `probe_plan`. `extra` are variables from the command line."""
        hostvars = self._inspect(rendered)
        variables = self._variables(rendered, hostvars, extra)
        for name, each in variables.items():
            hostvars[name]["probe_wanted"] = each["probe_wanted_here"]
        first, ca = next(iter(variables.values())), fingerprint(CERTIFICATE)
        kubeconfig = {"names": [first["cluster_name"]] * 3, "server": self.api_url, "ca": ca}
        kubeconfig |= {"admin_fingerprint": ca, "is_private": True}
        settings = first["probe_settings"] | {"kubeconfig": kubeconfig}
        return filters.plan(hostvars, list(hostvars), self._ca_file, settings)


def _machine_address(host):
    """On Compute Engine, SSH may reach a machine at a public address that it does not have."""
    return host["node_address" if host.get("machines_are_deleted") else "ansible_host"]


def _member(name, host, **applied):
    role = "control plane" if "control_plane" in host["group_names"] else "worker"
    versions = dict.fromkeys(("api_server", "kubelet"), host["kubernetes_version"])
    return Member(name, address=_machine_address(host), role=role, **versions, **applied)


def _applied(variables):
    definitions = [variables["cluster_package_source"], *variables["cluster_services"]]
    if variables["pod_network"] == "bridge":
        definitions += variables["cluster_bridge_services"]
    return {
        "record": variables["cluster_record"]
        | {"backup_digest": variables["probe_settings"]["backup_digest"]},
        "packages": tuple(set(variables["cluster_other_packages"]) - {"containerd"}),
        "services": tuple(each for each in definitions if each.get("wanted", True)),
        "marks": variables["probe_wanted_here"]["marks"],
    }
