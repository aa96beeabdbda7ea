"""The situations in which each fact is made unknown, and a copy of the probe role that plans them.

Many are refused when all facts are known. Those show that an unknown fact disables no guard.
"""

from dataclasses import dataclass, field

from ansible.library import certificate_facts, restore_facts
from ansible.module_utils.node import archive, encryption, services
from ansible.module_utils.node.commands import StepError
from ansible.module_utils.node.files import fingerprint
from ansible.module_utils.planning.cluster_state import ClusterState, Host
from ansible.module_utils.planning.plan import Plan
from ansible.module_utils.planning.purposes import PURPOSES
from ansible.module_utils.planning.removals import hosts_to_inspect
from ansible.module_utils.planning.versions import live_version, upgrade_path
from tests.ansible.fake_hosts import (
    API_ADDRESS,
    CERTIFICATE,
    OTHER_CERTIFICATE,
    Machine,
    Network,
    System,
    gather_facts,
    managed_services,
)
from tests.ansible.probing import FIXED, NO_MARKS, PACKAGES, SETTINGS, VERSION

OLD = "1.35.8"
UNREACHABLE = {"unreachable": True, "msg": "No route to host"}
_FACT_MODULES = {"certs": "certificate_facts", "restore": "restore_facts"}
_BACKUP = {
    "authorities": {archive.CA: CERTIFICATE, archive.ETCD_CA: CERTIFICATE},
    "manifest": {
        "created": "2026-12-20T10:00:00Z",
        "cluster": SETTINGS["cluster_name"],
        "kubernetes": VERSION,
        "fixed": FIXED,
        "encrypted": False,
        "members": ["10.0.0.11"],
        "sha256": dict.fromkeys((archive.SNAPSHOT, *archive.AUTHORITIES), ""),
    },
}


@dataclass
class Scenario:
    name: str
    #: With all facts known: the start of one step, or the code of the refusal.
    expected: str
    listed: list[Machine]
    #: Machines that the inventory does not list.
    unlisted: list[Machine] = field(default_factory=list)
    purpose: str = "up"
    has_ca_file: bool = True
    settings: dict = field(default_factory=dict)

    def __post_init__(self):
        self.network = Network(self.listed + self.unlisted)

    def tasks(self):
        """Each machine that the probe inspects, with the module that it runs there."""
        machines = list(self.listed)
        if self.purpose == "up" and not self.settings.get("machines_are_deleted"):
            machines += self.unlisted
        tasks = [(machine, "node_facts") for machine in machines]
        if module := _FACT_MODULES.get(self.purpose):
            tasks += [(each, module) for each in self.listed if each.is_running]
        return tasks

    def run_task(self, machine, module, **fault):
        """Returns the task's result, and the reads that it made."""
        if not (machine.is_running and machine.allows_ssh):
            return UNREACHABLE, set()
        system = System(machine, self.network, **fault)
        try:
            with system.installed():
                result = self._run_module(machine, module)
        except (StepError, OSError, ValueError) as error:
            result = {"failed": True, "msg": str(error)}
        return result, system.reads

    def _run_module(self, machine, module):
        if module == "certificate_facts":
            return certificate_facts.gather()
        if module == "restore_facts":
            members = _BACKUP["manifest"]["members"]
            return restore_facts.gather(_BACKUP["authorities"], members, API_ADDRESS, 6443)
        virtual_ip = self.settings.get("virtual_ip", "") if machine.is_control_plane else ""
        return gather_facts("", machine.address, virtual_ip, API_ADDRESS, 0, 0)

    def results(self):
        return {
            (machine.address, module): self.run_task(machine, module)[0]
            for machine, module in self.tasks()
        }

    def plan(self, results):
        hosts = [_host(each, results[each.address, "node_facts"]) for each in self.listed]
        state = ClusterState(hosts, fingerprint(CERTIFICATE) if self.has_ca_file else "")
        # The role passes these to the templates before it plans.
        state.for_templates()
        for host in state.inspected_hosts:
            host.wanted = self._wanted(host, state)

        settings = SETTINGS | {"published": [OLD, VERSION]} | self.settings
        settings["path"] = upgrade_path(
            live_version(state), settings["version"], settings["published"]
        )
        settings["removed_host_results"] = [
            {**results[target["address"], "node_facts"], "item": target}
            for target in hosts_to_inspect(state)
            if results.get((target["address"], "node_facts"))
        ]
        settings["extra"] = self._extra(results) | settings.get("extra", {})
        plan = Plan(state)
        PURPOSES[self.purpose](state, plan, settings)
        return plan.for_templates()

    def _wanted(self, host, state):
        digests = {}
        if self.purpose == "up" and host in state.joined_hosts:
            definitions = managed_services(host.facts["containerd"])
            digests = {each["name"]: services.wanted_digest(each) for each in definitions}
        return {
            "held_packages": PACKAGES,
            "other_packages": [host.facts["containerd"]["package"]],
            "package_source": {},
            "blocked_ports": [],
            "renewed_key": {"is_found": False, "error": ""},
            "marks": NO_MARKS,
            "services": digests,
            "bridge_services": {},
        }

    def _extra(self, results):
        module, updates = _FACT_MODULES.get(self.purpose), {"packages": ["libc6"], "reboot": ""}
        return {
            "hosts": {m.name: results.get((m.address, module), updates) for m in self.listed},
            "reboots_all": False,
            "renew": True,
            "kubeconfig": "/absent",
            "backup": _BACKUP,
            "api": API_ADDRESS,
            "arguments": {},
            "discards_data": False,
            "node": "",
            "is_stored": False,
        }


def _host(machine, result):
    return Host(machine.name, machine.is_control_plane, result, login={"address": machine.address})


def nodes(names, **fields):
    return [Machine(name, **fields) for name in names.split()]


def blank(names, **fields):
    return nodes(names, is_blank=True, **fields)


def dead(names):
    return nodes(names, is_running=False)


def old(names, **fields):
    return nodes(names, api_server=OLD, kubelet=OLD, **fields)


def foreign(names):
    return nodes(names, ca=OTHER_CERTIFICATE)


HA = "cp1 cp2 cp3"
SKIP = {"skip_unreachable": True}
NOTEBOOK = {"bare_pods": ("notebook",)}
ALLOW_NOTEBOOK = {"allow_destroy": ["pod/default/notebook"]}
TO_OLD = {"version": OLD}
RETIRE_W1 = {"nodes_to_remove": ["w1"]}

SCENARIOS = [
    # The first `up`.
    Scenario("first up", "cp1: Create the cluster", blank("cp1 cp2 w1"), has_ca_file=False),
    Scenario("first up on lost hosts", "unsafe-init", blank("cp1 w1")),
    Scenario("first up on another cluster", "foreign-host", foreign("cp1"), has_ca_file=False),
    Scenario("first up with only workers left", "unsafe-init", blank("cp1") + nodes("w1")),
    Scenario(
        "first up with the virtual IP in use",
        "invalid-network",
        blank("cp1"),
        blank("w9", allows_ssh=False),
        has_ca_file=False,
        settings={"virtual_ip": "10.0.0.29"},
    ),
    # No change, and joins.
    Scenario("no change", "Save the kubeconfig", nodes("cp1 w1")),
    Scenario("join", "w2: Join", nodes("cp1 w1") + blank("cp2 w2")),
    Scenario(
        "join with the bridge network",
        "w1: Update the pod routes",
        nodes("cp1 w1") + blank("w2"),
        settings={"pod_network": "bridge"},
    ),
    Scenario(
        "join after an interrupted one",
        "cp3: Reset what",
        nodes("cp1 cp2") + nodes("cp3", record={"finished": False}),
    ),
    Scenario("join of another cluster's worker", "foreign-host", nodes("cp1") + foreign("w1")),
    Scenario(
        "join while a member is down",
        "quorum-at-risk",
        nodes("cp1 cp2") + dead("cp3") + blank("cp4"),
        settings=SKIP,
    ),
    Scenario(
        "join under a running worker's name",
        "impossible-change",
        nodes("cp1") + blank("w1", address="10.0.0.99"),
        nodes("w1"),
    ),
    Scenario(
        "join under a dead control plane node's name",
        "Remove the old etcd member",
        nodes("cp1 cp2") + blank("cp3", address="10.0.0.99"),
        dead("cp3"),
    ),
    Scenario(
        "change of the pod CIDR",
        "impossible-change",
        nodes("cp1"),
        settings={"fixed": FIXED | {"pod range": "10.200.0.0/16"}, "pod_network": "calico"},
    ),
    Scenario("recovery of the API", "Wait for the API", nodes("cp1 w1", serves_api=False)),
    # Removals.
    Scenario("removal of a worker", "Drain w1, reset", nodes("cp1"), nodes("w1")),
    Scenario("removal of a dead worker", "Drain w1, and", nodes("cp1"), dead("w1")),
    Scenario(
        "removal of a worker without SSH",
        "host-unreachable",
        nodes("cp1"),
        nodes("w1", allows_ssh=False),
    ),
    Scenario("removal of a bare pod", "protected-resource", nodes("cp1"), nodes("w1", **NOTEBOOK)),
    Scenario(
        "removal of a bare pod that is named",
        "Drain w1, reset",
        nodes("cp1"),
        nodes("w1", **NOTEBOOK),
        settings=ALLOW_NOTEBOOK,
    ),
    Scenario(
        "removal of a worker that Terraform deletes",
        "Drain w2, and",
        nodes("cp1"),
        nodes("w1") + dead("w2"),
        settings={"machines_are_deleted": True},
    ),
    Scenario(
        "removal of a control plane node",
        "Drain cp3, remove its etcd member, reset",
        nodes("cp1 cp2 w1"),
        nodes("cp3"),
    ),
    Scenario(
        "removal of a control plane node without SSH",
        "host-unreachable",
        nodes("cp1 cp2"),
        nodes("cp3", allows_ssh=False),
    ),
    Scenario(
        "removal of a control plane node while another is down",
        "quorum-at-risk",
        nodes("cp1") + dead("cp2"),
        nodes("cp3"),
        settings=SKIP,
    ),
    Scenario("retire", "Drain w1, reset", nodes("cp1 w1"), purpose="retire", settings=RETIRE_W1),
    Scenario(
        "retire with a bare pod",
        "protected-resource",
        nodes("cp1") + nodes("w1", **NOTEBOOK),
        purpose="retire",
        settings=RETIRE_W1,
    ),
    Scenario(
        "retire of a control plane node",
        "impossible-change",
        nodes(HA),
        purpose="retire",
        settings={"nodes_to_remove": ["cp3"]},
    ),
    # Upgrades.
    Scenario("upgrade", "cp1: Save etcd", old(f"{HA} w1")),
    Scenario("upgrade of one control plane node", "cp1: Save etcd", old("cp1 w1")),
    Scenario(
        "upgrade after an interrupted one",
        "cp2: Upgrade the control plane",
        old("cp1") + nodes("cp2", kubelet=OLD, record={"upgrading_to": VERSION}),
    ),
    Scenario(
        "upgrade with a new API address",
        "w1: Configure the API's name",
        old("cp1") + old("w1", api_address="10.0.0.8"),
    ),
    Scenario("upgrade with a bare pod", "protected-resource", old("cp1") + old("w1", **NOTEBOOK)),
    Scenario(
        "upgrade without a worker",
        "host-unreachable",
        old("cp1") + old("w1", allows_ssh=False),
        settings=SKIP,
    ),
    Scenario(
        "upgrade to an unpublished version",
        "version-unsupported",
        old("cp1"),
        settings={"published": []},
    ),
    Scenario("downgrade", "impossible-change", nodes("cp1 w1"), settings=TO_OLD),
    Scenario(
        "downgrade after an interrupted upgrade",
        "impossible-change",
        nodes("cp1", kubelet=OLD, record={"upgrading_to": VERSION}) + old("cp2"),
        settings=TO_OLD,
    ),
    # The other playbooks.
    Scenario("renewal", "cp1: Renew", nodes("cp1 cp2 w1"), purpose="certs"),
    Scenario(
        "renewal with the API down", "cp1: Renew", nodes("cp1", serves_api=False), purpose="certs"
    ),
    Scenario("renewal on another cluster", "foreign-host", foreign("cp1"), purpose="certs"),
    Scenario("backup", "cp1: Download a backup", nodes("cp1 cp2"), purpose="backup"),
    Scenario("kubeconfig", "Save the kubeconfig", nodes("cp1 cp2"), purpose="kubeconfig"),
    Scenario("restore", "cp2: Restore", blank("cp2") + nodes("w1"), purpose="restore"),
    Scenario("rollback", "cp1: Back up", nodes("cp1 cp2 w1"), purpose="restore"),
    Scenario(
        "restore beside a running control plane node",
        "unsafe-restore",
        blank("cp2"),
        nodes("cp1"),
        purpose="restore",
    ),
    Scenario("restore over another cluster", "foreign-host", foreign("cp2"), purpose="restore"),
    Scenario("patch", "w1: Update libc6", nodes(f"{HA} w1"), purpose="patch"),
    Scenario(
        "patch without a member",
        "quorum-at-risk",
        nodes("cp1 cp2") + dead("cp3"),
        purpose="patch",
        settings=SKIP,
    ),
    Scenario(
        "patch with a bare pod", "protected-resource", nodes("cp1", **NOTEBOOK), purpose="patch"
    ),
    Scenario("rotation", "cp2: Add the key", nodes(HA), purpose="rotate_key"),
    Scenario(
        "rotation without a member",
        "host-unreachable",
        nodes("cp1 cp2") + nodes("cp3", allows_ssh=False),
        purpose="rotate_key",
        settings=SKIP,
    ),
    Scenario(
        "lost key", "impossible-change", nodes("cp1", changed_files={str(encryption.CONFIG): None})
    ),
    Scenario("down", "w1: Reset the host", nodes("cp1 w1") + blank("w2"), purpose="down"),
    Scenario("down of another cluster", "foreign-host", foreign("cp1 w1"), purpose="down"),
    Scenario(
        "down with a dead host", "host-unreachable", nodes("cp1") + dead("w1"), purpose="down"
    ),
    Scenario(
        "down without a dead host",
        "cp1: Reset the host",
        nodes("cp1") + dead("w1"),
        purpose="down",
        settings=SKIP,
    ),
]
