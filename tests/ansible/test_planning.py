"""The probe's checks of hosts that the rig cannot boot, or can boot only slowly."""

import pytest

from ansible.filter_plugins.terrakeel import cluster_state
from ansible.module_utils.node import marks
from ansible.module_utils.planning.cluster_state import Host
from tests.ansible.probing import (
    NO_MARKS,
    blank,
    codes,
    member,
    node_of,
    probe,
    serving,
    unreachable,
)


@pytest.mark.parametrize(
    ("system", "version", "architecture", "is_supported"),
    [
        ("debian", "12", "arm64", True),
        ("ubuntu", "22.04", "amd64", True),
        ("ubuntu", "26.10", "arm64", True),
        ("ubuntu", "20.04", "amd64", False),
        ("debian", "11", "amd64", False),
        ("debian", "", "amd64", False),
        ("raspbian", "12", "armhf", False),
        ("linuxmint", "22.1", "amd64", False),
    ],
)
def test_supported_systems(system, version, architecture, is_supported):
    release = f'ID={system}\nID_LIKE=debian\nVERSION_ID="{version}"\n'
    plan = probe(blank("cp1", os_release=release, architecture=architecture), ca="")
    assert codes(plan) == ([] if is_supported else ["unsupported-system"])


def test_a_system_without_python_is_refused_by_name():
    result = {"failed": True, "module_stderr": "/usr/bin/python3: not found"}
    plan = probe(Host("cp1", True, result, 'ID=alpine\nPRETTY_NAME="Alpine Linux"\r\n'), ca="")
    assert plan["problem_lines"][0].startswith("cp1: Alpine Linux is not supported")


@pytest.mark.parametrize(
    ("skips", "code"), [(False, "host-unreachable"), (True, "unsafe-init")], ids=["plain", "skip"]
)
def test_no_init_while_a_control_plane_host_is_unreachable(skips, code):
    plan = probe(blank("cp1"), unreachable("cp2"), ca="", skip_unreachable=skips)
    assert (codes(plan), plan["step_lines"]) == ([code], [])


def test_no_init_over_a_known_cluster_unless_it_resumes_an_interrupted_one():
    assert codes(probe(blank("cp1"), blank("cp2"))) == ["unsafe-init"]
    assert (
        "cp2: Create the cluster"
        in probe(blank("cp1"), blank("cp2", pending_ca="ours"))["step_lines"]
    )


def test_a_blank_first_control_plane_host_joins_the_others():
    plan = probe(blank("cp1"), serving(member("cp2"), cp1=node_of(blank("cp1"))))
    steps = ["cp1: Delete the old Node", "cp1: Join as a control plane node"]
    assert plan["step_lines"][:2] == steps
    assert plan["groups"] == {
        "cp1": ["needs_join"],
        "cp2": ["removes_etcd_members", "runs_cluster_tasks"],
    }


@pytest.mark.parametrize("purpose", ["up", "down"])
def test_a_host_with_another_ca_is_foreign(purpose):
    plan = probe(serving(member("cp1")), member("w1", ca="theirs"), purpose=purpose)
    assert (codes(plan), plan["groups"]) == (["foreign-host"], {"cp1": [], "w1": []})


def test_a_live_node_is_replaced_only_by_a_new_instance_of_itself():
    cp1, w1 = serving(member("cp1"), w1=node_of(blank("w9"))), blank("w1")
    assert codes(probe(cp1, w1)) == ["impossible-change"]
    w1.wanted["marks"] = NO_MARKS | {"instance": "2"}
    assert probe(cp1, w1)["stale_nodes"] == ["w1"]
    # Without the annotation, nothing shows that the old Node was another instance.
    cp1.result["cluster"]["nodes"]["w1"]["marks"] = {}
    assert codes(probe(cp1, w1)) == ["impossible-change"]


def test_an_empty_ca_file_is_not_taken_for_a_missing_one(tmp_path):
    variables = {"group_names": ["control_plane"], "probe_os_release": {}}
    hostvars, ca_file = {"cp1": variables | {"probe_result": blank("cp1").result}}, tmp_path / "ca"
    assert cluster_state(hostvars, ["cp1"], str(ca_file))["ca"] == ""
    ca_file.write_text("\n")
    with pytest.raises(ValueError, match="is empty"):
        cluster_state(hostvars, ["cp1"], str(ca_file))


def test_a_skipped_worker_is_not_reported_as_unmanaged_and_gets_no_steps():
    cp1 = serving(member("cp1"), w1=node_of(blank("w1")), w2=node_of(blank("w2"), marks={}))
    del cp1.result["cluster"]["recorded_hosts"]["w2"]
    plan = probe(cp1, unreachable("w1"), skip_unreachable=True)
    assert (codes(plan), plan["step_lines"], plan["report"]["strays"]) == ([], [], ["w2"])


def test_only_an_unencapsulated_bridge_needs_one_subnet():
    hosts = blank("cp1", subnet="10.0.0.11/32"), blank("w1", subnet="10.0.0.21/32")
    assert codes(probe(*hosts, ca="")) == []
    assert codes(probe(*hosts, ca="", needs_one_subnet=True)) == ["invalid-network"]


def test_only_the_modules_of_the_chosen_pod_network_are_needed():
    cp1 = blank("cp1", missing_modules=["vxlan"])
    assert codes(probe(cp1, ca="", encapsulation="ipip")) == []
    assert codes(probe(cp1, ca="", encapsulation="vxlan")) == ["unsupported-system"]


def test_calicos_mtu_must_fit_the_interfaces():
    assert codes(probe(blank("cp1"), ca="", calico_mtu=1450)) == []
    assert codes(probe(blank("cp1"), ca="", calico_mtu=1451)) == ["invalid-network"]


def test_managed_labels_and_taints_are_replaced_and_others_are_kept():
    ours, theirs = ({"key": key, "effect": "NoSchedule"} for key in ("ours", "theirs"))
    applied = {"labels": ["old"], "taints": ["ours:NoSchedule"], "instance": ""}
    node = node_of(blank("w1"), labels={"old": "1", "other": "1"}, taints=[ours, theirs])

    patch = marks.patch_for(node | {"marks": applied}, NO_MARKS | {"labels": {"new": ""}})

    assert patch["metadata"]["labels"] == {"old": None, "new": ""}
    assert patch["spec"]["taints"] == [theirs]


def test_coredns_is_moved_only_if_the_cluster_is_new_or_the_plan_says_so():
    step, calico = "Move a CoreDNS pod to a new node", {"pod_network": "calico"}
    created = probe(blank("cp1"), blank("w1"), ca="", **calico)
    assert (created["spreads_dns"], step in created["step_lines"]) == (True, False)

    grown = probe(serving(member("cp1")), blank("w1"), **calico)
    assert (grown["spreads_dns"], grown["report"]["effects"][step]["impact"]) == (True, "restart")

    assert step not in probe(serving(member("cp1")), blank("w1"), pod_network="none")["step_lines"]

    w1 = member("w1")
    grown_again = probe(serving(member("cp1"), w1=node_of(w1)), w1, blank("w2"), **calico)
    assert (grown_again["spreads_dns"], step in grown_again["step_lines"]) == (False, False)
