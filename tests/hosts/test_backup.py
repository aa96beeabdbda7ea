"""Backups, restores and certificates."""

import base64
import json
import stat
import time

import pytest

from rigs.hosts.handle import KUBERNETES, PREVIOUS_KUBERNETES
from rigs.timeouts import eventually
from tests.e2e.report import codes
from tests.hosts import checks
from tests.hosts.project import UP, kill_with_children

pytestmark = pytest.mark.slow


#: Neither Ansible nor a shell may expand this name.
ARCHIVE = "it's {{ 1 + 1 }} $HOME.tar.gz"
YES = UP[1:]
TRANSFER, KEPT = "/var/lib/terrakeel/transfer", "/var/lib/terrakeel/backups"
ENCRYPTION, KEY = "/etc/kubernetes/pki/own/encryption.json", base64.b64encode(b"k" * 32).decode()
PROVIDERS = [{"secretbox": {"keys": [{"name": "first", "secret": KEY}]}}]

#: Has kubeadm issue a control plane node's certificates with a validity of $1.
SHORTEN = r"""
cd /etc/kubernetes
sed "/^kind: ClusterConfiguration/a certificateValidityPeriod: $1" kubeadm.yaml > /run/short.yaml
kubeadm certs renew all --config /run/short.yaml
"""


@pytest.fixture(scope="module")
def hosts(project):
    """The hosts by name. A test that destroys one removes it from here."""
    cp1, w1 = project.rig.boot_all({"cp1": "192.168.10.11", "w1": "192.168.10.21"})
    project.use([cp1], [w1])
    flags = {"encryption-provider-config": ENCRYPTION}
    project.rig.publish_kubernetes(PREVIOUS_KUBERNETES)
    project.change(
        {"kubernetes": PREVIOUS_KUBERNETES, "api": None, "kubeadm": {"apiServer": flags}}
    )
    encrypt(cp1)
    return {"cp1": cp1, "w1": w1}


def encrypt(host):
    kind = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration"}
    resources = [{"resources": ["secrets"], "providers": PROVIDERS}]
    host.write(ENCRYPTION, json.dumps({**kind, "resources": resources}), 0o600)


def config_maps(control_plane):
    return {each["metadata"]["name"] for each in checks.get(control_plane, "configmaps")["items"]}


def nodes(control_plane):
    items = checks.get(control_plane, "nodes")["items"]
    return {each["metadata"]["name"]: each["metadata"]["uid"] for each in items}


def watchers(control_plane):
    """The pods of kube-proxy and CoreDNS that are not being deleted."""
    selector = "--selector=k8s-app in (kube-dns, kube-proxy)"
    pods = checks.get(control_plane, "pods", "--namespace=kube-system", selector)["items"]
    return {pod["metadata"]["name"] for pod in pods if "deletionTimestamp" not in pod["metadata"]}


def revision(control_plane):
    listed = json.loads(checks.kubectl(control_plane, "get", "--raw=/api/v1/namespaces"))
    return int(listed["metadata"]["resourceVersion"])


def assert_has_the_data(control_plane):
    assert checks.get(control_plane, "configmap", "kept")["data"] == {"colour": "teal"}
    assert base64.b64decode(checks.get(control_plane, "secret", "kept")["data"]["word"]) == b"keel"
    assert not checks.has_file(control_plane, TRANSFER)


def expiries(report):
    return {(each["node"], each["name"]): each["expires"] for each in report["certificates"]}


def test_a_backup_is_private_and_replaces_nothing(project, hosts):
    cp1 = hosts["cp1"]
    assert codes(project.run("backup", status=1)) == ["cluster-not-found"]
    project.up()
    checks.kubectl(cp1, "create", "configmap", "kept", "--from-literal=colour=teal")
    checks.kubectl(cp1, "create", "secret", "generic", "kept", "--from-literal=word=keel")

    usual = project.directory / project.run("backup")["file"]
    project.run("backup", "--out", ARCHIVE)

    assert list((project.output / "backups").iterdir()) == [usual]
    assert {stat.S_IMODE(p.stat().st_mode) for p in (usual, project.directory / ARCHIVE)} == {0o600}
    assert codes(project.run("backup", "--out", ARCHIVE, status=1)) == ["io"]
    assert not checks.has_file(cp1, TRANSFER)


def test_status_warns_of_certificates_that_will_soon_expire(project, hosts):
    assert "certificate-expiring" not in codes(project.run("status"), "warning")
    hosts["cp1"].run("sh", "-ec", SHORTEN, "sh", "48h")

    def warnings():
        return [each["message"] for each in project.run("status")["diagnostics"]]

    eventually(lambda: any("apiserver will expire" in each for each in warnings()), "a warning")
    assert "certificate-expiring" in codes(project.run("certs"), "warning")


def test_renewal_rescues_a_cluster_whose_certificates_have_expired(project, hosts):
    for name, host in hosts.items():
        user = ("--org=system:nodes", f"--client-name=system:node:{name}", "--validity-period=1s")
        config = "--config=/etc/kubernetes/kubeadm.yaml"
        issued = hosts["cp1"].run("kubeadm", "kubeconfig", "user", config, *user).splitlines()
        parts = [base64.b64decode(line.split()[1]).decode() for line in issued if "client-" in line]
        host.write("/var/lib/kubelet/pki/kubelet-client-current.pem", "".join(parts), 0o600)
    hosts["cp1"].run("sh", "-ec", SHORTEN, "sh", "1s")
    # Only the clock ends their validity, so a slow machine needs no longer.
    time.sleep(2)
    for host in hosts.values():
        host.restart()
    before = project.run("certs", status=1)
    assert set(codes(before)) == {"certificate-expired"}

    after = project.run("certs", "--renew", "--skip-lease", *YES)

    assert codes(after, "warning").count("certificate-expiring") == 0
    kept = {key for key, end in expiries(before).items() if expiries(after)[key] == end}
    assert {name for _, name in kept} == {"ca", "etcd-ca", "front-proxy-ca"}
    project.up()
    checks.assert_passes_smoke(project, nodes=2)


def test_a_restore_is_refused_before_it_touches_a_host(project, hosts):
    (project.directory / "short").write_bytes((project.directory / ARCHIVE).read_bytes()[:-9])
    hosts["new1"] = project.rig.boot("new1", "192.168.10.31")

    with checks.untouched(*hosts.values()):
        assert codes(project.run("restore", "short", *YES, status=1)) == ["invalid-backup"]
        assert codes(project.run("restore", ARCHIVE, status=1)) == ["not-confirmed"]
        with project.changed({"controlPlane": {"hosts": {"cp1": None, "new1": "192.168.10.31"}}}):
            [error] = project.refusal("restore", ARCHIVE, *YES)

    assert (error["code"], "192.168.10.11" in error["message"]) == ("unsafe-restore", True)


def test_an_upgrade_is_rolled_back_though_the_first_try_is_killed(project, hosts):
    cp1 = hosts["cp1"]
    with project.changed({"kubernetes": KUBERNETES}):
        project.up()
        assert codes(project.run("restore", ARCHIVE, *YES, status=1)) == ["backup-mismatch"]
    [before_upgrade] = map(str, project.output.glob(f"backups/*-before-{KUBERNETES}.tar.gz"))
    checks.kubectl(cp1, "delete", "configmap", "kept")
    checks.kubectl(cp1, "create", "configmap", "later")
    seen, known = revision(cp1), len(project.events())
    is_restoring = checks.has_started("Restore etcd and the keys, and run kubeadm init")
    with project.running("restore", before_upgrade, *YES) as process:
        while not (
            is_restoring(project.events()[known:]) and checks.has_file(cp1, "/var/lib/etcd/member")
        ):
            assert process.poll() is None
            time.sleep(0.3)
        kill_with_children(process)
    cp1.restart()

    project.run("restore", before_upgrade, "--skip-lease", *YES)

    assert_has_the_data(cp1)
    assert "later" not in config_maps(cp1)
    assert revision(cp1) > seen + 10**9
    found = [each["status"]["nodeInfo"] for each in checks.get(cp1, "nodes")["items"]]
    assert [each["kubeletVersion"] for each in found] == [f"v{PREVIOUS_KUBERNETES}"] * 2
    [stored] = cp1.run("ls", KEPT).split()
    assert project.run("backup", f"--from=cp1:{KEPT}/{stored}")["bytes"] > 0


def test_the_data_outlives_the_control_plane_and_ca_crt(project, hosts):
    new1, w1 = hosts["new1"], hosts["w1"]
    uid, stale = nodes(hosts["cp1"])["w1"], watchers(hosts["cp1"])
    # From etcd's file alone, as after a lost quorum.
    hosts["cp1"].run("systemctl", "disable", "kubelet")
    hosts["cp1"].restart()
    assert codes(project.run("backup", status=1)) == ["ansible-failed"]
    assert "unhealthy" in codes(project.run("backup", "--from=cp1", "--out=last"), "warning")
    hosts.pop("cp1").destroy()
    project.use([new1], [w1])
    assert "`restore`" in project.refusal(*UP)[0]["help"]
    (project.output / "ansible/ca.crt").unlink()

    project.run("restore", "last", *YES)

    # They would stay Ready, and serve what they knew of the lost cluster for a minute or two.
    assert (len(stale), stale & watchers(new1)) == (4, set())
    assert_has_the_data(new1)
    assert (nodes(new1).keys(), nodes(new1)["w1"]) == ({"new1", "w1"}, uid)
    checks.assert_up_changes_nothing(project, new1, w1)
    checks.assert_passes_smoke(project, nodes=2)
    checks.assert_no_secret([KEY], [new1, w1], logs=project.logs(), printed=project.printed)


def test_three_control_plane_nodes_are_renewed_and_then_all_lost(project, hosts):
    old = [hosts.pop("new1"), *project.rig.boot_all(["old2", "old3"])]
    project.use(old, [hosts["w1"]])
    project.change({"api": {"virtualIP": "192.168.10.10"}})
    project.up()
    before = expiries(project.run("certs"))
    after = expiries(project.run("certs", "--renew", *YES))
    assert all(after[h.name, "etcd-peer"] > before[h.name, "etcd-peer"] for h in old)
    project.run("backup", "--out", "three")
    for host in old:
        host.destroy()
    fresh = project.rig.boot_all({f"cp{n}": f"192.168.10.4{n}" for n in (1, 2, 3)})
    project.use(fresh, [hosts["w1"]])

    project.run("restore", "three", *YES)

    for host in fresh:
        assert_has_the_data(host)
    assert nodes(fresh[2]).keys() == {"cp1", "cp2", "cp3", "w1"}
    checks.assert_passes_smoke(project, nodes=4)
