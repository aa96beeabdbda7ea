"""The first `up` on a cluster of the release 5069f51 also upgrades Kubernetes."""

import pytest

from rigs.hosts.handle import KUBERNETES, PREVIOUS_KUBERNETES
from tests.hosts import checks
from tests.hosts.project import UP

pytestmark = pytest.mark.slow


def test_one_run_upgrades_encrypts_and_moves_an_old_backup(project):
    project.rig.publish_kubernetes(PREVIOUS_KUBERNETES)
    cp1, w1 = project.rig.boot_all(["cp1", "w1"])
    project.use([cp1], [w1])
    project.change({"kubernetes": PREVIOUS_KUBERNETES, "api": None})
    project.create_with_release("5069f51")
    value = checks.create_secret(cp1, "word")
    cp1.write("/var/lib/terrakeel/backups/before-1.33.4.tar.gz", "damaged long ago")
    project.change({"kubernetes": KUBERNETES})

    project.run(*UP, "--allow-destroy=pool/workers")

    assert checks.kubelets(cp1) == dict.fromkeys(("cp1", "w1"), KUBERNETES)
    assert (checks.read_secret(cp1, "word"), checks.is_in_etcds_file(cp1, value)) == (value, False)
    assert "kubelet-certificate-authority" in checks.flags(cp1, "kube-apiserver")
    [old] = project.output.glob("backups/*-before-1.33.4.tar.gz")
    assert old.read_text() == "damaged long ago"
    assert cp1.run("ls", "-A", "/var/lib/terrakeel/backups") == ""
    checks.assert_up_changes_nothing(project, cp1, w1)
