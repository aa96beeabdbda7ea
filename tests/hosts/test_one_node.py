"""The smallest cluster. tests/vm also runs this on cgroup v2, on an emulated processor."""

import pytest

from rigs.timeouts import scaled
from tests.hosts import checks

pytestmark = pytest.mark.slow

#: One node needs no election, and would lose it on such a processor.
NO_ELECTION = {"leader-elect": "false"}


@pytest.fixture(scope="module")
def host(project):
    host = project.rig.boot("cp1")
    project.use([host])
    project.variables["ANSIBLE_TIMEOUT"] = str(round(scaled(20)))
    settings = {"controllerManager": NO_ELECTION, "scheduler": NO_ELECTION}
    project.change({"api": None, "kubeadm": settings})
    return host


def test_the_only_node_runs_pods(project, host):
    project.up()

    assert checks.kubelets(host).keys() == {"cp1"}
    checks.assert_passes_smoke(project, nodes=1)


def test_destroy(project, host):
    project.run("down", "--yes")

    checks.assert_is_blank(host)
