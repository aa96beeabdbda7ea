"""Which version comes next, and in which order the hosts get it."""

import pytest

from tests.ansible.probing import blank, cluster, codes, member, node_of, probe, unreachable

OLD, NEW = "1.35.8", "1.36.4"
PUBLISHED = ["1.34.9", "1.34.10", OLD, "1.36.3", NEW]


def at(version, *names):
    return [member(name, version, version) for name in names]


def plan_for(*hosts, **settings):
    return probe(*hosts, published=PUBLISHED, **settings)


def having(plan, group):
    return [name for name, groups in plan["groups"].items() if group in groups]


@pytest.mark.parametrize(
    ("live", "path"),
    [("1.33.1", ["1.34.10", OLD, NEW]), (OLD, [NEW]), ("1.36.3", [NEW]), (NEW, [NEW])],
)
def test_each_intermediate_minor_version_uses_its_newest_patch(live, path):
    report = plan_for(*cluster(*at(live, "cp1", "w1")))["report"]
    assert (report["path"], report["upgrades"]) == (path, live != NEW)


@pytest.mark.parametrize("live", ["1.36.10", "1.37.0"])
def test_a_downgrade_is_refused(live):
    assert codes(plan_for(*cluster(*at(live, "cp1")))) == ["impossible-change"]


def test_one_control_plane_node_is_backed_up_and_upgraded_first():
    plan = plan_for(*cluster(*at(OLD, "cp1", "cp2", "cp3", "w1")))
    assert having(plan, "needs_backup") == having(plan, "upgrades_first") == ["cp1"]
    assert having(plan, "upgrades_next") == ["cp2", "cp3"]
    assert (
        having(plan, "needs_kubelet_upgrade") == having(plan, "needs_fetch") == list(plan["groups"])
    )
    assert having(plan, "needs_update") == []


@pytest.mark.parametrize(
    ("server", "backed_up"), [(OLD, ["cp2"]), (NEW, [])], ids=["rolled back", "interrupted"]
)
def test_an_upgrade_resumes_on_its_first_node_and_backs_up_only_the_old_version(server, backed_up):
    cp2 = member("cp2", server, OLD)
    cp2.facts["record"]["upgrading_to"] = NEW
    plan = plan_for(*cluster(*at(OLD, "cp1"), cp2, *at(OLD, "cp3")))
    assert plan["report"]["path"] == [NEW]
    assert (having(plan, "upgrades_first"), having(plan, "needs_backup")) == (["cp2"], backed_up)


@pytest.mark.parametrize(
    ("second", "proxy", "outdated"),
    [(NEW, OLD, ["kube-proxy", "coredns"]), (OLD, OLD, []), (NEW, NEW, []), (NEW, "", [])],
)
def test_add_ons_that_kubeadm_did_not_upgrade_follow_the_api_servers(second, proxy, outdated):
    cp1, cp2 = cluster(member("cp1", NEW, OLD), member("cp2", second, OLD))
    cp1.result["cluster"]["kube_proxy_version"] = proxy
    assert plan_for(cp1, cp2)["outdated_addons"] == outdated


def test_a_new_mirror_is_set_before_the_images_are_pulled():
    cp1, w1 = cluster(*at(OLD, "cp1", "w1"))
    w1.wanted["services"] = {"containerd": "with the mirror"}
    plan = plan_for(cp1, w1)
    assert having(plan, "needs_containerd_config") == ["w1"]
    assert plan["report"]["sequence"][0] == ("w1", "Configure containerd")


@pytest.mark.parametrize(
    ("present", "wanted", "moves"),
    [
        ("10.0.0.8", "10.0.0.9", True),
        ("10.0.0.8", "", True),
        ("10.0.0.11", "", False),
        ("lb", "lb", False),
        ("", "lb", True),
    ],
)
def test_the_api_moves_before_an_upgrade(present, wanted, moves):
    cp1, w1 = cluster(*at(OLD, "cp1", "w1"))
    w1.facts["api_address"] = {"present": present, "wanted": wanted}
    assert plan_for(cp1, w1)["report"]["path"] == ([OLD, NEW] if moves else [NEW])


def test_workers_switch_to_a_new_address_as_soon_as_one_control_plane_node_serves_it():
    hosts = cluster(*at(NEW, "cp1", "cp2", "cp3", "w1", "w2"))
    for host in hosts:
        host.wanted["services"] = {
            "the virtual IP" if host.is_control_plane else "the API's name": 1
        }
    plan = plan_for(*hosts)
    assert having(plan, "updates_first") == ["cp1"]
    assert having(plan, "needs_api_address") == ["w1", "w2"]
    assert having(plan, "needs_update") == ["cp2", "cp3", "w1", "w2"]


def test_an_interrupted_upgrade_is_finished_before_the_next_begins():
    plan = plan_for(*cluster(member("cp1", OLD, OLD), member("w1", kubelet="1.34.10")))
    assert (plan["report"]["path"], having(plan, "needs_kubelet_upgrade")) == ([OLD, NEW], ["w1"])


def test_a_kubelet_that_was_installed_but_not_restarted_is_not_done():
    cp1, w1 = cluster(*at(NEW, "cp1", "w1"))
    cp1.result["cluster"]["nodes"]["w1"]["version"] = OLD
    assert having(plan_for(cp1, w1), "needs_kubelet_upgrade") == ["w1"]


def test_a_node_that_an_interrupted_run_cordoned_is_uncordoned():
    cp1, w1 = cluster(*at(NEW, "cp1", "w1"))
    cp1.result["cluster"]["nodes"]["w1"]["has_own_cordon"] = True
    plan = plan_for(cp1, w1)
    assert plan["cordoned"] == plan["report"]["uncordoned_nodes"] == ["w1"]


def test_new_hosts_join_at_the_old_version_first():
    plan = plan_for(*cluster(*at(OLD, "cp1")), blank("w1"))
    assert (plan["report"]["path"], having(plan, "needs_fetch")) == ([OLD, NEW], [])
    assert f"w1: Install Kubernetes {OLD} and containerd" in plan["step_lines"]


def test_an_upgrade_needs_every_host():
    cp1, _ = cluster(*at(OLD, "cp1", "w1"))
    assert codes(plan_for(cp1, unreachable("w1"), skip_unreachable=True)) == ["host-unreachable"]


@pytest.mark.parametrize(
    ("version", "found"),
    [("1.33.0", []), ("1.32.9", ["impossible-change"]), ("", ["impossible-change"])],
)
def test_an_unmanaged_node_must_stay_within_the_version_skew(version, found):
    [cp1] = cluster(*at(OLD, "cp1"))
    cp1.result["cluster"]["nodes"]["w9"] = node_of(blank("w9"), marks={}, version=version)
    assert codes(plan_for(cp1)) == found


def test_a_recovery_changes_no_version_but_fixes_a_flag():
    cp1, cp2 = member("cp1", NEW, OLD), member("cp2", OLD, OLD)
    for host in (cp1, cp2):
        host.facts["record"]["digest"] = "of other flags"
    plan = plan_for(cp1, cp2)
    assert (plan["installing"], plan["reconfiguring"], codes(plan)) == ([], ["cp1"], [])


@pytest.mark.parametrize(("second", "joins_at"), [(OLD, OLD), (NEW, NEW)])
def test_a_host_that_is_added_half_way_joins_before_the_upgrade_goes_on(second, joins_at):
    hosts = cluster(member("cp1", NEW, OLD), member("cp2", second, OLD))
    plan = plan_for(*hosts, blank("cp3"))
    assert (plan["report"]["path"], having(plan, "needs_join")) == ([joins_at, NEW], ["cp3"])
    assert having(plan, "needs_fetch") == []
    assert set(plan["installing"]) <= {"cp3"}
    assert "kubeadm" in plan["outdated_addons"]


def test_a_removed_worker_that_is_not_ready_goes_before_the_upgrade():
    [cp1] = cluster(*at(OLD, "cp1"), unlisted=at(OLD, "w1"))
    cp1.result["cluster"]["nodes"]["w1"]["ready"] = False
    plan = plan_for(cp1, removed=at(OLD, "w1"))
    assert [each["name"] for each in plan["remove_first"]] == ["w1"]


def test_a_new_cluster_gets_no_upgrade_steps():
    assert plan_for(blank("cp1"), ca="")["groups"] == {
        "cp1": ["needs_init", "runs_cluster_tasks", "kubeconfig_source"]
    }
