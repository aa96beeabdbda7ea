"""Hosts in the default run: a two-node cluster is created, changed, upgraded and destroyed."""

import pytest

from rigs.hosts.handle import KUBERNETES, PREVIOUS_KUBERNETES
from rigs.timeouts import eventually
from tests.hosts import checks


@pytest.fixture(scope="module")
def hosts(project):
    project.rig.publish_kubernetes(PREVIOUS_KUBERNETES)
    cp1, w1 = project.rig.boot_all(["cp1", "w1"])
    project.use([cp1], [w1])
    project.change({"kubernetes": PREVIOUS_KUBERNETES, "api": None})
    return cp1, w1


def test_create(project, hosts):
    project.up()

    assert checks.kubelets(hosts[0]) == dict.fromkeys(("cp1", "w1"), PREVIOUS_KUBERNETES)
    assert checks.join_secrets(hosts[0]) == []
    value = checks.create_secret(hosts[0], "word")
    eventually(lambda: checks.is_in_etcds_file(hosts[0], "secrets/default/word"), "etcd's write")
    assert not checks.is_in_etcds_file(hosts[0], value)


def test_change(project, hosts):
    project.change({"pools": {"workers": {"labels": {"disk": "nvme"}}}})

    project.up()

    assert checks.get(hosts[0], "node", "w1")["metadata"]["labels"]["disk"] == "nvme"


def test_upgrade(project, hosts):
    project.change({"kubernetes": KUBERNETES})

    project.up()

    assert f"v{KUBERNETES}" in checks.kubectl(hosts[0], "get", "--raw=/version")
    assert checks.kubelets(hosts[0]) == dict.fromkeys(("cp1", "w1"), KUBERNETES)
    checks.assert_up_changes_nothing(project, *hosts)
    checks.assert_passes_smoke(project, nodes=2)


def test_destroy(project, hosts):
    project.run("down", "--yes")

    for host in hosts:
        checks.assert_is_blank(host)
    assert not (project.output / "kubeconfig").exists()
