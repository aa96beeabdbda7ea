"""Plans the cases of tests/sweep/hosts.yaml and gce.yaml on fake hosts that run the earlier spec.

Whatever Terraform does, for Helm releases and on Compute Engine, is left to the other sweeps.
"""

import json
from functools import cache

import pytest

from tests.ansible.fake_cluster import FakeCluster
from tests.ansible.rendered import render
from tests.sweep.tables import REFUSED, is_worse, patched, read_cases, worst

#: The output directory refuses these, before any playbook runs.
OTHER_CLUSTER = ("name", "platform")
#: These fields are for terrakeel itself, and change no file.
READ_BY_TERRAKEEL = ("audit.",)
#: No host keeps these. The manifest has a pinned hash, so its URL only says where to fetch it.
NOT_STORED = ("ansible_control_path_dir", "calico_manifest_url", "group_names", "node_address")
#: This is used only when a host needs a newer containerd.
NOT_STORED += ("containerd_package_mirror",)
#: The groups whose plays write a host's services, and those that write the bridge's.
CONFIGURING = {"needs_update", "updates_first", "needs_kubelet_upgrade"}
BRIDGE_SERVICES = ("the pod routes", "the pod bridge")

CASES = [
    pytest.param(case, id=f"{platform}-{case}")
    for platform in ("hosts", "gce")
    for case in read_cases(platform)
    if case.name not in OTHER_CLUSTER
]


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    of_text = cache(lambda text: render(json.loads(text), tmp_path_factory.mktemp("spec")))
    return lambda spec: of_text(json.dumps(spec))


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    directory = tmp_path_factory.mktemp("playbooks")

    @cache
    def cluster_of(rendered):
        cluster = FakeCluster.running(rendered, directory)
        plan = cluster.plan(rendered)
        assert (plan["problem_lines"], plan["step_lines"]) == ([], [])
        return cluster

    return cluster_of


@pytest.mark.parametrize("case", CASES)
def test_case(case, rendered, running, monkeypatch):
    monkeypatch.setenv("SWEEP_TOKEN", "password")
    old = rendered(case.start)
    for patch, expected in zip(case.patches, case.impacts, strict=True):
        new = rendered(patched(case.start, patch))
        has_terraform = any(
            path.endswith(".tf") for path, _ in old.files.items() ^ new.files.items()
        )
        if expected == REFUSED:
            assert has_terraform or running(old).plan(new)["problem_lines"]
            continue
        before, after = running(old), running(new)
        plans = plans_of(before, old, new)
        assert [line for plan in plans for line in plan["problem_lines"]] == []

        assert list(unapplied(before, after, plans)) == []
        if changed := changed_variables(old, new):
            assert state(before) != state(after), f"no host would notice {changed}"
        if new is not old and not case.name.startswith(READ_BY_TERRAKEEL):
            assert (old.hosts, old.files) != (new.hosts, new.files), "the spec changes no file"

        done = dict(harm(before, after, plans))
        stated = worst(impact for plan in plans for impact in stated_impacts(plan))
        assert not is_worse(worst(done.values()), stated), (done, stated)
        assert not is_worse(worst(done.values()), expected), done
        assert has_terraform or not is_worse(expected, stated), plans[0]["step_lines"]
        old = new


def stated_impacts(plan):
    return [effect["impact"] for effect in plan["report"]["effects"].values()]


def plans_of(cluster, old, new):
    """That of up.yml, and that of retire.yml if that runs first, for instances that are deleted."""
    gone = old.hosts.keys() - new.hosts.keys()
    if not (gone and any(host.get("machines_are_deleted") for host in new.hosts.values())):
        return [cluster.plan(new)]
    retirement = cluster.plan(old, probe_purpose="retire", nodes=",".join(gone))
    return [cluster.without(gone).plan(new), retirement]


def changed_variables(old, new):
    return {
        key
        for name in old.hosts.keys() & new.hosts.keys()
        for key in old.hosts[name].keys() | new.hosts[name].keys()
        if old.hosts[name].get(key) != new.hosts[name].get(key) and key not in NOT_STORED
    }


def state(cluster):
    return cluster.members, cluster.digests, cluster.recorded_hosts, cluster.api_url


def removed(plans):
    lists = [plan.get(key, []) for plan in plans for key in ("remove_first", "remove_last")]
    return {removal["name"] for removals in lists for removal in removals}


def by_name(member):
    return {service["name"]: service["files"] for service in member.services}


def unapplied(before, after, plans):
    """Each difference from a new cluster of the new spec for which the plan has no play."""
    plan = plans[0]
    everyone = {group for groups in plan["groups"].values() for group in groups}
    for address, old in before.members.items():
        if address not in after.members and old.name not in removed(plans):
            yield f"the removal of {old.name}"
    for address, new in after.members.items():
        groups = set(plan["groups"][new.name])
        if old := before.members.get(address):
            missed = unapplied_on_host(old, new, groups, plan)
            yield from (f"{what} of {new.name}" for what in missed)
            if old.marks != new.marks and "runs_cluster_tasks" not in everyone:
                yield f"the labels and taints of {new.name}"
        elif "needs_join" not in groups:
            yield f"the join of {new.name}"
    for name, digest in after.digests.items():
        if before.digests[name] != digest and name not in plan["outdated_addons"]:
            yield f"the settings of {name}"
    if before.recorded_hosts != after.recorded_hosts and "runs_cluster_tasks" not in everyone:
        yield "the record of the hosts"
    if before.api_url != after.api_url and "kubeconfig_source" not in everyone:
        yield "the kubeconfig"


def unapplied_on_host(old, new, groups, plan):
    is_installing = groups & CONFIGURING and new.name in plan["installing"]
    for name in by_name(old).keys() | by_name(new).keys():
        if name == "the package source":
            is_applied = is_installing
        else:
            is_applied = groups & ({"needs_routes"} if name in BRIDGE_SERVICES else CONFIGURING)
        if by_name(old).get(name) != by_name(new).get(name) and not is_applied:
            yield name
    if (set(new.packages) - set(old.packages) or old.kubelet != new.kubelet) and not is_installing:
        yield "the packages"
    has_new_flags = new.is_control_plane and old.record["digest"] != new.record["digest"]
    if has_new_flags and new.name not in plan["reconfiguring"]:
        yield "the API server's settings"
    if old.record["fixed"] != new.record["fixed"]:
        yield "the settings that cannot change"


def harm(before, after, plans):
    """What the planned plays do to workloads, read from their inputs and not from the steps."""
    plan = plans[0]
    for name in removed(plans):
        yield f"{name} is drained", "restart"
    for name in plan["reconfiguring"]:
        yield f"the API server of {name} restarts", "restart"
    for name in {"calico", "coredns", "kube-proxy"}.intersection(plan["outdated_addons"]):
        yield f"the pods of {name} are replaced", "restart"
    for name, groups in plan["groups"].items():
        if "needs_kubelet_upgrade" in groups:
            yield f"{name} is drained", "restart"
    for member in before.members.values():
        for taint in plan["marks"].get(member.name, member.marks)["taints"]:
            if taint["effect"] == "NoExecute" and taint not in member.marks["taints"]:
                yield f"a taint evicts the pods of {member.name}", "outage"
    has_virtual_ip = any("the virtual IP" in by_name(each) for each in before.members.values())
    if has_virtual_ip and before.api_url != after.api_url:
        yield "the virtual IP that clients have goes away", "outage"
