"""What the probe makes of containerd, processors, clocks and firewalls, and what `patch` plans."""

from pathlib import Path

import pytest
import yaml

from ansible.module_utils.node.scheduled_backup import surplus
from ansible.module_utils.planning.cluster_state import ClusterState
from ansible.module_utils.planning.containerd_versions import containerd_minimum
from ansible.module_utils.planning.firewalls import ports_to_test
from tests.ansible.probing import PACKAGES, VERSION, blank, cluster, codes, member, probe
from tests.ansible.variables import PLAYBOOKS

NEEDS_2_2 = {"containerd_minimum": "2.2.0"}
OLD = "1.35.8"


@pytest.mark.parametrize(
    ("kubernetes", "minimum"), [("1.34.3", ""), ("1.35.0", "1.7.28"), ("1.38.1", "2.2.0")]
)
def test_each_version_has_its_oldest_containerd(kubernetes, minimum):
    defaults = yaml.safe_load((PLAYBOOKS / "roles/cluster/defaults/main.yml").read_text())
    assert containerd_minimum(kubernetes, defaults["containerd_minimums"]) == minimum


def test_containerd_is_replaced_only_on_a_host_that_has_no_pods():
    plan = probe(*cluster(member("cp1")), blank("w1"), **NEEDS_2_2)
    assert plan["replacing_containerd"] == ["w1"]
    assert plan["warning_lines"][0].startswith("Warning: cp1: containerd is older than 2.2.0")

    upgrade = probe(*cluster(member("cp1", OLD, OLD)), published=[VERSION], **NEEDS_2_2)
    assert (upgrade["replacing_containerd"], upgrade["warning_lines"]) == (["cp1"], [])


def test_a_held_containerd_stays_until_the_kubelet_would_refuse_it():
    host = blank("cp1", held=[*PACKAGES, "containerd"])
    assert probe(host, ca="", **NEEDS_2_2)["replacing_containerd"] == []
    assert codes(probe(host, ca="", version="1.38.0", **NEEDS_2_2)) == ["unsupported-system"]


def test_only_calico_needs_x86_64_v2():
    host = blank("cp1", missing_cpu_flags=["popcnt", "sse4_2"])
    assert codes(probe(host, ca="")) == []
    assert "lacks popcnt, sse4_2" in probe(host, ca="", pod_network="calico")["problem_lines"][0]


def test_a_wrong_clock_stops_a_join_and_not_a_repair():
    [cp1], w1 = cluster(member("cp1")), blank("w1")
    cp1.result["clock_offset"], w1.result["clock_offset"] = 600, -86400

    plan = probe(cp1, w1)

    assert [line.partition(" (")[0] for line in plan["problem_lines"] + plan["warning_lines"]] == [
        "w1: the clock of w1 is 86400 s behind this machine's",
        "Warning: the clock of cp1 is 600 s ahead of this machine's",
    ]


def test_a_firewall_is_tested_only_for_a_host_that_joins():
    hosts = [
        *cluster(member("cp1", firewall="ufw"), member("w1")),
        blank("w2", firewall="firewalld"),
    ]

    targets = ports_to_test(ClusterState(hosts, "ours"))

    found = {name: [(each["host"], each["port"]) for each in own] for name, own in targets.items()}
    assert found == {"w2": [("cp1", 6443)], "cp1": [("w2", 10250)]}
    hosts[0].wanted["blocked_ports"] = targets["cp1"]
    assert probe(*hosts)["problem_lines"][0].startswith("w2: firewalld blocks TCP 10250 for cp1")


@pytest.mark.parametrize(("etcd", "warnings"), [("3.6.8", 1), ("", 1), ("3.6.11", 0)])
def test_a_rolling_upgrade_of_etcd_warns_of_an_old_member(etcd, warnings):
    hosts = cluster(member("cp1"), member("cp2"), member("cp3", etcd_version=etcd))
    plan = probe(*hosts, version="1.37.1", published=["1.37.1"])
    assert len([line for line in plan["warning_lines"] if "3.6.11" in line]) == warnings


def patch(*hosts, reboots_all=False, **found):
    nothing = {"packages": [], "reboot": ""}
    results = {host.name: nothing | found.get(host.name, {}) for host in hosts}
    return probe(*hosts, purpose="patch", extra={"hosts": results, "reboots_all": reboots_all})


def test_patch_drains_only_the_hosts_that_have_work():
    hosts = cluster(member("cp1"), member("w1"), member("w2"), member("w3"))

    plan = patch(*hosts, w1={"packages": ["libc6"]}, w3={"reboot": "it has a new kernel"})

    assert plan["report"]["upgrade_batches"] == [["w1"], ["w3"]]
    assert patch(*hosts)["step_lines"] == []
    assert codes(patch(*hosts, w1={"packages": ["kubelet"]})) == ["impossible-change"]


def test_patch_names_the_outage_of_two_members_and_needs_all_of_three():
    two = patch(*cluster(member("cp1"), member("cp2")), reboots_all=True)["report"]["effects"]
    assert [each["address"] for each in two.values() if each["impact"] == "outage"] == ["etcd"]

    three = cluster(member("cp1"), member("cp2"), member("cp3"), member("w1"), dead=["cp3"])
    assert codes(patch(*three, cp1={"packages": ["libc6"]})) == ["quorum-at-risk"]
    assert codes(patch(*three, w1={"packages": ["libc6"]})) == []


def test_the_backup_that_was_just_taken_is_kept_even_if_the_clock_went_back():
    paths = [Path(f"lab-{year}.tar.gz.age") for year in (1970, 2030, 2031, 2032)]
    assert surplus(paths, newest=paths[0], keep=2) == [paths[2], paths[1]]
