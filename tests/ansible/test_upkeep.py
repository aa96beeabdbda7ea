"""The plans of backup.yml, restore.yml and certs.yml."""

import time
from pathlib import Path

import pytest

from ansible.module_utils.node import archive, certificates
from ansible.module_utils.node.files import fingerprint
from ansible.module_utils.planning.restore import backup_problem
from tests.ansible.probing import FIXED, VERSION, blank, codes, member, probe, serving, unreachable

CA = fingerprint("certificate")
BACKED_UP, EARLIER, LATER = (f"2026-12-{day}T10:00:00Z" for day in (20, 19, 21))
MANIFEST = {
    "created": BACKED_UP,
    "cluster": "shelf",
    "kubernetes": VERSION,
    "fixed": FIXED,
    "encrypted": False,
    "members": ["10.0.0.11"],
    "sha256": dict.fromkeys((archive.SNAPSHOT, *archive.AUTHORITIES), ""),
}
ENCRYPTION = {"encryption-provider-config": "/etc/kubernetes/pki/keys.yaml"}
WITH_KEYS = {"encrypted": True, "sha256": MANIFEST["sha256"] | {"pki/keys.yaml": ""}}
DAY = 24 * 3600


def ours(name, **facts):
    found = ["/var/lib/etcd/member" if name.startswith("cp") else "kubelet.conf"]
    return member(name, ca=CA, cluster_files=found, **facts)


def restore(*hosts, ca=CA, manifest=None, responding=(), joined=EARLIER, extra=None, **settings):
    backup = {"manifest": MANIFEST | (manifest or {}), "authorities": {archive.CA: "certificate"}}
    found = {
        "backup": backup,
        "api": "api.example.com",
        "arguments": {},
        "discards_data": False,
        "hosts": {host.name: {"responding": responding, "joined": joined} for host in hosts},
    }
    return probe(*hosts, ca=ca, purpose="restore", extra=found | (extra or {}), **settings)


def invalid(error):
    return {"extra": {"backup": {"problem": backup_problem("b", error)}}}


def refusals(plan):
    assert not any(plan["groups"].values())
    return codes(plan)


@pytest.mark.parametrize("ca", [CA, ""], ids=["with ca.crt", "without"])
def test_a_lost_control_plane_is_restored_and_a_worker_stays(ca):
    plan = restore(blank("cp4"), blank("cp5"), ours("w1"), blank("w2"), ca=ca)
    assert plan["groups"] == {
        "cp4": ["needs_restore"],
        "cp5": [],
        "w1": ["needs_kubelet_restart"],
        "w2": [],
    }
    assert plan["stale_nodes"] == ["cp4", "cp5", "w2"]
    assert "10.0.0.11 do not respond" in plan["warning_lines"][0]
    assert any("ca.crt" in line for line in plan["step_lines"]) == (not ca)


def test_a_rollback_backs_up_the_current_data_and_resets_every_control_plane_node():
    hosts = serving(ours("cp1")), ours("cp2"), ours("cp3", is_joined=False)
    plan = restore(*hosts, responding=["10.0.0.11", "api.example.com"])
    assert plan["groups"] == {
        "cp1": ["backs_up_before_restore", "resets_before_restore", "needs_restore"],
        "cp2": ["backs_up_before_restore", "resets_before_restore"],
        "cp3": ["resets_before_restore"],
    }
    assert plan["warning_lines"] == []
    assert restore(*hosts, extra={"discards_data": True})["groups"]["cp2"] == [
        "resets_before_restore"
    ]


def test_a_control_plane_node_that_is_now_listed_as_a_worker_is_reset():
    demoted = ours("cp2")
    demoted.is_control_plane = False
    assert "resets_before_restore" in restore(blank("cp1"), demoted)["groups"]["cp2"]


def test_a_worker_that_joined_after_the_backup_is_reset():
    plan = restore(blank("cp1"), ours("w1"), joined=LATER)
    assert (plan["groups"]["w1"], plan["stale_nodes"]) == (["resets_before_restore"], ["cp1", "w1"])


@pytest.mark.parametrize(
    ("kubelet", "group"), [("1.35.9", "needs_kubelet_restart"), ("1.37.0", "resets_before_restore")]
)
def test_no_kubelet_is_left_ahead_of_the_api_server(kubelet, group):
    plan = restore(blank("cp1"), ours("w1", kubelet=kubelet))
    assert plan["groups"]["w1"] == [group]


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        (invalid(archive.ArchiveError("it is truncated")), "invalid-backup"),
        (invalid(PermissionError(13, "Permission denied")), "invalid-backup"),
        (invalid(archive.NewerFormatError("it has format 2")), "newer-backup"),
        ({"manifest": {"cluster": "other"}}, "foreign-backup"),
        ({"ca": "another"}, "foreign-backup"),
        ({"manifest": {"kubernetes": "1.35.9"}}, "backup-mismatch"),
        ({"manifest": {"fixed": FIXED | {"pod range": "10.1.0.0/16"}}}, "backup-mismatch"),
        ({"manifest": {"fixed": {"pod range": FIXED["pod range"]}}}, "backup-mismatch"),
        ({"manifest": WITH_KEYS}, "backup-mismatch"),
        ({"extra": {"arguments": {"the API server": ENCRYPTION}}}, "backup-mismatch"),
        ({"extra": {"arguments": {"etcd": {"crl": "/etc/kubernetes/pki/crl"}}}}, "backup-mismatch"),
        ({"responding": ["10.0.0.11"]}, "unsafe-restore"),
        ({"responding": ["api.example.com"]}, "unsafe-restore"),
    ],
)
def test_an_invalid_or_unsafe_restore_is_refused(changes, code):
    assert refusals(restore(blank("cp4"), ours("w1"), **changes)) == [code]


@pytest.mark.parametrize("ca", [CA, ""], ids=["with ca.crt", "without"])
@pytest.mark.parametrize("name", ["cp2", "w1"])
def test_another_clusters_host_stops_a_restore(name, ca):
    assert refusals(restore(blank("cp1"), member(name, ca="theirs"), ca=ca)) == ["foreign-host"]


def test_only_a_worker_may_be_skipped():
    assert refusals(restore(blank("cp1"), unreachable("cp2"))) == ["host-unreachable"]
    assert refusals(restore(blank("cp1"), unreachable("cp2"), skip_unreachable=True)) == [
        "unsafe-restore"
    ]
    assert restore(blank("cp1"), unreachable("w1"), skip_unreachable=True)["stale_nodes"] == ["cp1"]


def test_the_other_control_plane_nodes_get_the_custom_files():
    arguments = ENCRYPTION | {"tls-cert-file": "/etc/kubernetes/pki/apiserver.crt"}
    settings = {"extra": {"arguments": {"the API server": arguments}}, "encryption_config": "own"}
    plan = restore(blank("cp1"), blank("cp2"), manifest=WITH_KEYS, **settings)
    assert (plan["groups"]["cp2"], plan["custom_files"]) == (
        ["needs_custom_files"],
        ["pki/keys.yaml"],
    )


def test_up_points_to_restore():
    for hosts in ([blank("cp1")], [blank("cp1"), member("w1")]):
        assert "`restore`" in probe(*hosts)["problem_lines"][0]


def test_what_a_killed_backup_or_restore_left_is_deleted():
    left = {"has_backups": True, "has_staged_backup": True}
    assert probe(serving(member("cp1", **left)))["groups"]["cp1"] == [
        "has_staged_backup",
        "runs_cluster_tasks",
    ]
    groups = probe(blank("cp1"), blank("cp2", **left), purpose="down", ca="", kubeconfig={})[
        "groups"
    ]
    assert groups == {"cp1": [], "cp2": ["needs_reset"]}


def back_up(*hosts, node="", is_stored=False):
    plan = probe(*hosts, purpose="backup", extra={"node": node, "is_stored": is_stored})
    return codes(plan) or [name for name, groups in plan["groups"].items() if groups]


def test_one_control_plane_node_is_enough_for_a_backup():
    hosts = unreachable("cp1"), member("cp2"), serving(member("cp3")), blank("cp4"), member("w1")
    assert back_up(*hosts) == ["cp3"]
    assert back_up(*hosts, node="cp2") == ["cp2"]
    assert back_up(*hosts, node="cp1") == ["host-unreachable"]
    assert back_up(*hosts, node="w1") == ["invalid-value"]
    assert back_up(*hosts, node="cp4", is_stored=True) == ["cp4"]
    assert back_up(blank("cp1")) == ["cluster-not-found"]
    assert back_up(member("cp1", ca="theirs"), node="cp1", is_stored=True) == ["foreign-host"]


def certs(*hosts, renew=True, **days_left):
    """Each certificate lasts a year. One with None days left is unreadable."""

    def period(name):
        days = days_left.get(name.replace("-", "_"), 300)
        if days is None:
            return None
        end = int(time.time()) + DAY * days
        return [end - 365 * DAY, end]

    validity = {name: period(name) for name in (*certificates.AUTHORITIES, "kubelet-client")}
    found = {host.name: {"validity": validity} for host in hosts}
    extra = {"renew": renew, "kubeconfig": "/absent", "hosts": found}
    return probe(*hosts, purpose="certs", extra=extra)


def test_control_plane_nodes_that_are_down_are_renewed_together():
    hosts = serving(member("cp1")), member("cp2"), member("cp3"), member("w1")
    assert certs(*hosts)["groups"]["cp2"] == ["needs_late_renewal"]
    assert certs(*hosts[1:])["groups"]["cp3"] == ["needs_parallel_renewal"]
    assert certs(*hosts, kubelet_client=-1)["groups"] == {
        "cp1": ["needs_renewal", "kubeconfig_source"],
        "cp2": ["needs_parallel_renewal"],
        "cp3": ["needs_parallel_renewal"],
        "w1": ["needs_kubelet_renewal"],
    }
    assert certs(*hosts, renew=False)["step_lines"] == []


@pytest.mark.parametrize(("days", "replaced"), [(40, []), (30, ["cp1"]), (-1, ["cp1"])])
def test_a_kubelet_gets_a_client_certificate_only_if_it_failed_to_rotate(days, replaced):
    assert certs(member("cp1"), kubelet_client=days)["new_kubelet_certificates"] == replaced


def test_nothing_is_renewed_with_an_expired_or_unreadable_ca_or_a_foreign_host():
    assert refusals(certs(member("cp1"), ca=-1)) == ["certificate-expired"]
    assert refusals(certs(member("cp1"), etcd_ca=None)) == ["certificate-expired"]
    assert refusals(certs(member("cp1"), member("w1", ca="theirs"))) == ["foreign-host"]


@pytest.mark.parametrize(("year", "end"), [(2031, 1927857906), (2061, 2874629106)])
def test_utc_time_and_generalized_time_are_read(year, end):
    certificate = certificates.read(Path(__file__).parent / f"certificates/until-{year}.crt")
    assert certificates.validity(certificate) == (1609459200, end)
    assert {certificates.validity(certificate[:length]) for length in range(70)} == {None}


def test_a_restore_warns_of_pods_that_have_no_controller():
    cp1 = serving(ours("cp1"))
    cp1.result["cluster"]["bare_pods"] = {"cp1": ["pod/default/notebook"]}
    [warning] = restore(cp1)["warning_lines"]
    assert "pod/default/notebook" in warning


def test_up_restarts_the_add_ons_after_a_restore():
    cp1 = serving(member("cp1"))
    assert probe(cp1)["groups"]["cp1"] == []
    cp1.result["cluster"]["is_restored"] = True
    assert probe(cp1)["groups"]["cp1"] == ["restarts_addons", "runs_cluster_tasks"]
