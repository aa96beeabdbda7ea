"""A cluster of the release 5069f51 gets the secure defaults, and then keeps them."""

import base64
import json

import pytest
from cryptography.x509 import DNSName

from rigs.timeouts import eventually
from tests.ansible.signing_requests import request
from tests.e2e.report import codes
from tests.hosts import benchmark, checks
from tests.hosts.project import UP

pytestmark = pytest.mark.slow

YES = UP[1:]
KEYS = "/etc/kubernetes/pki/terrakeel-encryption.json"
AUDIT_LOG = "/var/log/kubernetes/audit/audit.log"
SCHEDULER = """
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}
percentageOfNodesToScore: 40
"""


@pytest.fixture(scope="module")
def hosts(project):
    """The control plane nodes, and last a worker."""
    hosts = project.rig.boot_all(["cp1", "cp2", "cp3", "w1"])
    project.use(hosts[:3], hosts[3:])
    return hosts


@pytest.fixture(scope="module")
def value(project, hosts):
    """That of a Secret which the earlier release has stored, and has backed up."""
    playbooks = project.create_with_release("5069f51")
    value = checks.create_secret(hosts[0], "word")
    backup = f"backup_path={project.directory / 'earlier.tar.gz'}"
    project.rig.run("ansible-playbook", "backup.yml", "-e", backup, cwd=playbooks)
    return value


def providers(control_plane):
    return json.loads(control_plane.run("cat", KEYS))["resources"][0]["providers"]


def key_of(control_plane):
    """Fails unless it has exactly one."""
    [provider] = providers(control_plane)
    return provider["secretbox"]["keys"][0]


def test_up_encrypts_the_stored_secrets(project, hosts, value):
    control_plane = hosts[:3]
    assert all(checks.is_in_etcds_file(host, value) for host in control_plane)

    project.up()

    assert [host.name for host in control_plane if checks.is_in_etcds_file(host, value)] == []
    assert [checks.read_secret(host, "word") for host in control_plane] == [value] * 3
    assert key_of(hosts[1]) == key_of(hosts[2]) == key_of(hosts[0])
    checks.assert_up_changes_nothing(project, *hosts)


def test_the_benchmarks_page_is_true(hosts):
    assert benchmark.measure(hosts[1]) == benchmark.documented()


def test_the_audit_log_has_who_read_a_secret_and_not_its_value(hosts, value):
    log = hosts[0].run("cat", AUDIT_LOG)
    events = [json.loads(line) for line in log.splitlines()]

    readers = [e["user"]["username"] for e in events if e["requestURI"].endswith("/secrets/word")]
    assert "kubernetes-admin" in readers
    assert value not in log
    assert base64.b64encode(value.encode()).decode() not in log


def test_the_api_server_verifies_kubelets_and_no_node_gets_anothers_name(hosts):
    cp1, w1 = hosts[0], hosts[3]
    assert "kubelet-certificate-authority" in checks.flags(hosts[2], "kube-apiserver")
    assert checks.kubectl(hosts[2], "get", "--raw=/api/v1/nodes/w1/proxy/healthz") == "ok"

    for name in ("w1", "cp1"):
        spec = {**request(names=[DNSName(name)]), "signerName": "kubernetes.io/kubelet-serving"}
        kind = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest"}
        text = json.dumps({**kind, "metadata": {"name": name}, "spec": spec})
        kubelet = "--kubeconfig=/etc/kubernetes/kubelet.conf"
        w1.run("kubectl", kubelet, "create", "--validate=false", "--filename=-", stdin=text)

    def journal():
        return cp1.run("journalctl", "--unit=terrakeel-approver", "--output=cat")

    eventually(lambda: "cp1 of system:node:w1 is not approved" in journal(), "the refusal")
    eventually(lambda: checks.get(cp1, "csr", "w1")["status"].get("certificate"), "the approval")
    assert checks.get(cp1, "csr", "cp1")["status"] == {}


def test_a_rotation_that_is_killed_is_finished_while_a_node_is_replaced(project, hosts, value):
    cp1, cp2, cp3, w1 = hosts
    old = key_of(cp1)
    is_half_way = checks.has_started("Encrypt with the new key")
    assert project.interrupt_up(is_half_way, ("rotate-key", *YES))
    cp3.destroy()
    hosts[2] = project.rig.boot("cp4")
    project.use(hosts[:3], [w1])
    eventually(lambda: "NotReady" in checks.kubectl(cp2, "get", "node", "cp3"), "a dead Node")

    project.up()

    new = key_of(hosts[2])
    assert new == key_of(cp1) != old
    assert checks.read_secret(hosts[2], "word") == value
    assert checks.is_in_etcds_file(cp2, new["name"])
    assert not checks.is_in_etcds_file(cp2, old["name"])
    secrets = [old["secret"], new["secret"]]
    checks.assert_no_secret(secrets, hosts, logs=project.logs(), printed=project.printed)


def test_every_component_takes_flags_files_and_volumes(project, hosts):
    settings = {
        "controllerManager": {"terminated-pod-gc-threshold": "1000"},
        "scheduler": {"config": "/etc/kubernetes/files/scheduler.yaml"},
        "etcd": {"log-outputs": "stderr,/var/log/etcd/etcd.log"},
        "files": {"scheduler.yaml": SCHEDULER},
        "volumes": {"/var/log/etcd": {"components": ["etcd"], "writable": True}},
    }
    project.change({"kubeadm": settings})

    project.up()

    for host in hosts[:3]:
        threshold = checks.flags(host, "kube-controller-manager")["terminated-pod-gc-threshold"]
        assert (threshold, "config" in checks.flags(host, "kube-scheduler")) == ("1000", True)
        assert "ready to serve" in host.run("cat", "/var/log/etcd/etcd.log")


def test_a_file_that_a_component_refuses_is_rolled_back(project, hosts):
    with project.changed({"kubeadm": {"files": {"scheduler.yaml": f"{SCHEDULER}colour: red\n"}}}):
        [error] = project.refusal(*UP)

    assert "kube-scheduler did not start, so its settings were rolled back" in error["message"]
    assert "colour" in error["message"]
    assert "config" in checks.flags(hosts[0], "kube-scheduler")


def test_another_encryption_configuration_is_refused_without_the_key(project, hosts):
    flags = {"encryption-provider-config": "/etc/kubernetes/pki/own.yaml"}
    with project.changed({"kubeadm": {"apiServer": flags}}), checks.untouched(*hosts):
        assert set(codes(project.run(*UP, status=1))) == {"impossible-change"}


def test_the_earlier_releases_backup_restores_and_is_then_encrypted(project, hosts, value):
    cp1, w1 = hosts[0], hosts[3]
    for host in hosts[1:3]:
        host.destroy()
    project.use([cp1], [w1])

    project.run("restore", "earlier.tar.gz", "--skip-lease", "--discard-present-data", *YES)

    assert checks.read_secret(cp1, "word") == value
    assert not checks.is_in_etcds_file(cp1, value)
    checks.assert_up_changes_nothing(project, cp1, w1)
