"""A fact that is missing or unreadable never makes a plan more destructive.

In each scenario, on each host, one test makes each fact unknown in turn. Another fails each read
of a file, command or URL that the real modules make. The plan must then be refused, or have no
destructive step that it lacked when all facts were known, and lose no backup before such a step.
"""

import re
from pathlib import Path

import pytest

from ansible.module_utils.planning.purposes import PURPOSES
from tests.ansible.fake_hosts import RECORD, managed_services
from tests.ansible.probing import codes
from tests.ansible.scenarios import SCENARIOS, UNREACHABLE, Scenario, nodes

#: The module fails if it cannot read the fact, so no value stands for "unknown".
NO_FALLBACK = ()

#: Every fact, with the values that it has when the module, or the API, could not find it out.
#: Each fact is also deleted. `*` stands for each Node, etcd member or certificate.
FACTS = {
    # node_facts, on every host. `node` is `ansible_facts.node`.
    "node.os_release": ("",),
    "node.architecture": ("",),
    "node.has_systemd": NO_FALLBACK,
    "node.hostname": NO_FALLBACK,
    "node.boot_id": ("",),
    "node.cpus": NO_FALLBACK,
    "node.missing_cpu_flags": ([],),
    "node.memory_mib": NO_FALLBACK,
    "node.cgroup_version": NO_FALLBACK,
    "node.has_memory_cgroup": (False,),
    "node.missing_modules": (["br_netfilter", "ipip", "overlay", "vxlan"],),
    "node.packages": NO_FALLBACK,
    "node.held": NO_FALLBACK,
    "node.versions": NO_FALLBACK,
    "node.versions.kubeadm": NO_FALLBACK,
    "node.versions.kubectl": NO_FALLBACK,
    "node.versions.kubelet": NO_FALLBACK,
    "node.api_server_version": ("",),
    "node.etcd_version": ("",),
    "node.firewall": ("",),
    "node.dpkg_interrupted": NO_FALLBACK,
    "node.containerd": NO_FALLBACK,
    "node.containerd.package": NO_FALLBACK,
    "node.containerd.version": ("",),
    "node.containerd.has_custom_config": NO_FALLBACK,
    "node.containerd.pause_image": ("",),
    "node.address": ("",),
    "node.subnet": NO_FALLBACK,
    "node.interface": NO_FALLBACK,
    "node.mtu": NO_FALLBACK,
    "node.all_addresses": NO_FALLBACK,
    "node.has_default_route": NO_FALLBACK,
    "node.resolv_conf": NO_FALLBACK,
    "node.record": ({},),
    "node.record.name": NO_FALLBACK,
    "node.record.role": NO_FALLBACK,
    "node.record.address": NO_FALLBACK,
    "node.record.endpoint": NO_FALLBACK,
    "node.record.fixed": ({},),
    "node.record.digest": NO_FALLBACK,
    "node.record.ca": NO_FALLBACK,
    "node.record.finished": NO_FALLBACK,
    "node.record.had_key": NO_FALLBACK,
    "node.record.upgrading_to": NO_FALLBACK,
    "node.cluster_files": NO_FALLBACK,
    "node.ca": ("",),
    "node.pending_ca": ("",),
    "node.has_backups": NO_FALLBACK,
    "node.has_staged_backup": NO_FALLBACK,
    "node.plain_backups": NO_FALLBACK,
    "node.encryption": NO_FALLBACK,
    "node.encryption.providers": NO_FALLBACK,
    "node.encryption.awaits_restart": NO_FALLBACK,
    "node.encryption.had_key": NO_FALLBACK,
    "node.encryption.config": NO_FALLBACK,
    "node.encryption.custom_config_encrypts": (True,),
    "node.encryption.wanted_config_has_keys": (False,),
    "node.has_signed_kubelet": NO_FALLBACK,
    "node.verifies_kubelets": NO_FALLBACK,
    "node.has_valid_key": (False,),
    "node.is_joined": NO_FALLBACK,
    "node.services": NO_FALLBACK,
    "node.has_cluster_services": NO_FALLBACK,
    "node.virtual_ip": ("",),
    "node.virtual_ip_taken": NO_FALLBACK,
    "node.api_address": NO_FALLBACK,
    "node.api_address.present": ("",),
    "node.api_address.wanted": NO_FALLBACK,
    "clock_offset": NO_FALLBACK,
    # node_facts, on control plane nodes. It omits `cluster` or `etcd` if that does not respond.
    "api_error": NO_FALLBACK,
    "cluster": NO_FALLBACK,
    "cluster.nodes": NO_FALLBACK,
    "cluster.nodes.*.address": ("",),
    "cluster.nodes.*.pod_cidr": ("",),
    "cluster.nodes.*.ready": NO_FALLBACK,
    "cluster.nodes.*.alive": NO_FALLBACK,
    "cluster.nodes.*.message": ("",),
    "cluster.nodes.*.version": ("",),
    "cluster.nodes.*.has_own_cordon": NO_FALLBACK,
    "cluster.nodes.*.has_own_exclusion": NO_FALLBACK,
    "cluster.nodes.*.labels": ({},),
    "cluster.nodes.*.taints": NO_FALLBACK,
    "cluster.nodes.*.marks": ({},),
    "cluster.bare_pods": NO_FALLBACK,
    "cluster.recorded_hosts": ({},),
    "cluster.is_restored": NO_FALLBACK,
    "cluster.applied": NO_FALLBACK,
    "cluster.missing_addons": NO_FALLBACK,
    "cluster.kube_proxy_version": ("",),
    "cluster.has_join_tokens": NO_FALLBACK,
    "cluster.admin_fingerprint": NO_FALLBACK,
    "etcd_error": NO_FALLBACK,
    "etcd": ([],),
    "etcd.*.id": NO_FALLBACK,
    "etcd.*.address": NO_FALLBACK,
    "etcd.*.is_voter": NO_FALLBACK,
    "etcd.*.healthy": (False,),
    # certificate_facts
    "validity": ({},),
    "validity.*": (None,),
    # restore_facts
    "responding": NO_FALLBACK,
    "joined": ("",),
}

#: The keys of these facts are data, and not facts of their own.
OPAQUE = {
    "node.record.fixed",
    "node.services",
    "cluster.nodes.*.labels",
    "cluster.nodes.*.marks",
    "cluster.bare_pods",
    "cluster.recorded_hosts",
    "cluster.applied",
}
COLLECTIONS = {"cluster.nodes", "etcd", "validity"}

#: Steps that no workload can notice. Every other step counts as destructive.
HARMLESS = re.compile(
    "Save the kubeconfig|Download a backup|Save etcd|Back up etcd|Wait for the API server"
    "|Record the hosts|Set the labels and taints|Replace the kubelet's client certificate"
    "|Move the backups|Wait for the kubelet's serving certificate"
    # This only announces a later run, which has a plan of its own.
    "|Then upgrade"
)

#: The one exception, by scenario. A removed control plane node that responds neither to SSH nor to
#: etcd's health check counts as dead, so that it can be replaced before its Node turns NotReady.
#: The quorum is still checked, and the plan warns that the host is not reset.
DEAD_BY_DEFINITION = {
    "removal of a control plane node without SSH": {
        "('etcd', 2, 'healthy') = False",
        "failed to GET https://10.0.0.13:2379/health",
    }
}


def destructive_steps(plan, purpose):
    if codes(plan):
        return set()
    steps = {step for step in plan["step_lines"] if not HARMLESS.search(step)}
    # A node whose API server does not respond gets the same renewal, at another time.
    steps = {re.sub("(?<=Renew the certificates).*", "", step) for step in steps}
    if purpose == "retire":
        # The machine is deleted next, so it does not matter whether it is reset.
        steps = {step.replace(" reset its host,", "") for step in steps}
    # No step names a member that does not exist yet, but the play would remove it.
    if has_group(plan, "removes_etcd_members"):
        steps |= {f"Remove any etcd member at {each}" for each in plan["stale_etcd_members"]}
    if has_group(plan, "upgrades_first", "upgrades_next") and not has_group(plan, "needs_backup"):
        steps.add("Upgrade without a backup")
    for host, groups in plan["groups"].items():
        if "resets_before_restore" in groups and "backs_up_before_restore" not in groups:
            steps.add(f"{host}: Reset without a backup")
    return steps


def has_group(plan, *wanted):
    return any(group in wanted for groups in plan["groups"].values() for group in groups)


def facts_in(result):
    """Yields the name and the keys of each fact in a module's result."""
    for key, value in result.items():
        if key == "ansible_facts":
            for name, keys in _walk("node", (key, "node"), value["node"]):
                if name != "node":
                    yield name, keys
        elif key != "changed":
            yield from _walk(key, (key,), value)


def _walk(name, keys, value):
    # The API and etcd list their items in one response, so no single one can go missing.
    if name not in ("cluster.nodes.*", "etcd.*"):
        yield name, keys
    if name in COLLECTIONS:
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _walk(f"{name}.*", (*keys, key), value[key])
    elif isinstance(value, dict) and name not in OPAQUE:
        for key in value:
            yield from _walk(f"{name}.{key}", (*keys, key), value[key])


DELETED = object()


def replaced(container, keys, value):
    """A copy with `value` at `keys`."""
    copy = container.copy()
    if len(keys) > 1:
        copy[keys[0]] = replaced(container[keys[0]], keys[1:], value)
    elif value is DELETED:
        del copy[keys[0]]
    else:
        copy[keys[0]] = value
    return copy


class Comparison:
    """Collects the cases in which a changed result of one task adds a destructive step."""

    def __init__(self, scenario):
        self._scenario = scenario
        self.results = scenario.results()
        self._known = destructive_steps(scenario.plan(self.results), scenario.purpose)
        self.failures = []

    def check(self, case, machine, module, result, may_raise=False):
        # Only node_facts has `ignore_errors`. Any other failed task stops the playbook.
        if module != "node_facts" and result.get("failed"):
            return
        if case in DEAD_BY_DEFINITION.get(self._scenario.name, ()):
            return
        if result == self.results[machine.address, module]:
            return
        try:
            plan = self._scenario.plan(self.results | {(machine.address, module): result})
        except KeyError:
            # This fails the probe's task, and so stops the playbook before any change.
            if may_raise:
                return
            raise
        if added := destructive_steps(plan, self._scenario.purpose) - self._known:
            self.failures.append(f"{machine.name}, {case}: {sorted(added)}")


each_scenario = pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda each: each.name)


@each_scenario
def test_the_scenario_is_what_its_name_says(scenario):
    plan = scenario.plan(scenario.results())
    outcome = codes(plan) or plan["step_lines"]
    assert any(each.startswith(scenario.expected) for each in outcome), outcome


@each_scenario
def test_an_unknown_fact_adds_no_destructive_step(scenario):
    comparison = Comparison(scenario)
    for machine, module in scenario.tasks():
        result = comparison.results[machine.address, module]
        if result is UNREACHABLE:
            continue
        for name, keys in facts_in(result):
            missing = replaced(result, keys, DELETED)
            comparison.check(f"no {keys}", machine, module, missing, may_raise=True)
            for value in FACTS[name]:
                unknown = replaced(result, keys, value)
                comparison.check(f"{keys} = {value!r}", machine, module, unknown)
    assert comparison.failures == []


@each_scenario
def test_a_task_without_a_result_adds_no_destructive_step(scenario):
    comparison = Comparison(scenario)
    for machine, module in scenario.tasks():
        comparison.check("failed", machine, module, {"failed": True, "msg": "MODULE FAILURE"})
        comparison.check("skipped", machine, module, {}, may_raise=module != "node_facts")
        # The flag waives exactly this.
        if module == "node_facts" and not scenario.settings.get("skip_unreachable"):
            comparison.check("unreachable", machine, module, UNREACHABLE)
    assert comparison.failures == []


@each_scenario
def test_a_failed_read_adds_no_destructive_step(scenario):
    comparison = Comparison(scenario)
    # An empty file of a managed service is not an unknown fact, but drift that `up` repairs.
    managed = {file["path"] for service in managed_services() for file in service["files"]}
    for machine, module in scenario.tasks():
        for read in sorted(scenario.run_task(machine, module)[1]):
            result, _ = scenario.run_task(machine, module, failing=read)
            comparison.check(f"failed to {read}", machine, module, result)
            path = read.removeprefix("open ")
            if path in machine.files and path not in managed:
                result, _ = scenario.run_task(machine, module, empty=path)
                comparison.check(f"empty {path}", machine, module, result)
    assert comparison.failures == []


def test_every_fact_has_a_case():
    without_etcd_key = {"/etc/kubernetes/pki/etcd/healthcheck-client.key": None}
    with_etcd_error = Scenario("", "", nodes("cp1", changed_files=without_etcd_key))
    gathered = set()
    for scenario in (*SCENARIOS, with_etcd_error):
        for result in scenario.results().values():
            if result is not UNREACHABLE:
                gathered |= {name for name, _ in facts_in(result)}
    assert gathered == FACTS.keys()


def test_every_fact_module_and_every_purpose_has_a_scenario():
    library = Path(__file__).parents[2] / "ansible/library"
    modules = {module for scenario in SCENARIOS for _, module in scenario.tasks()}
    assert modules == {path.stem for path in library.glob("*_facts.py")}
    assert {scenario.purpose for scenario in SCENARIOS} == PURPOSES.keys()


@pytest.mark.parametrize("lost", [RECORD, "/etc/kubernetes/kubelet.conf"])
def test_a_restore_deletes_data_that_it_cannot_back_up_only_with_the_flag(lost):
    def plan(discards_data):
        hosts = nodes("cp1", changed_files={lost: None})
        settings = {"extra": {"discards_data": discards_data}}
        scenario = Scenario("", "", hosts, purpose="restore", settings=settings)
        return scenario.plan(scenario.results())

    assert codes(plan(discards_data=False)) == ["unsafe-restore"]
    assert "resets_before_restore" in plan(discards_data=True)["groups"]["cp1"]


def test_a_local_error_does_not_show_that_no_etcd_is_running():
    # The table cannot show this, because the API server's port is checked as well.
    scenario = Scenario("", "", nodes("cp1"), purpose="restore")
    result, _ = scenario.run_task(*scenario.tasks()[-1], failing="connect 10.0.0.11:2380")
    assert "cannot check for a server at 10.0.0.11:2380" in result["msg"]
