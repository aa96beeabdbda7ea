"""The hosts rig on cgroup v2: this machine's own files run on a virtual machine's kernel."""

import os
import sys

import pytest

from rigs.hosts.handle import KUBERNETES
from rigs.paths import REPOSITORY
from rigs.timeouts import SCALE, scaled
from tests.e2e.project import BINARY

pytestmark = [pytest.mark.slow, pytest.mark.timeout(scaled(5400))]

MOUNT = """
modprobe --all overlay br_netfilter
mkdir -p /machine/share /machine/changes /machine/work /machine/root /machine/scratch
chmod 1777 /machine/scratch
cd /machine
mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 share share
mount -t overlay -o lowerdir=share,upperdir=changes,workdir=work overlay root
mkdir root/scratch
"""
#: The hosts' disks are overlays too, and so need a plain file system in /scratch.
ENTER = """
cd /machine/root
for each in dev proc sys; do mount --rbind /$each $each; done
mount --bind ../scratch scratch
pivot_root . .
umount --lazy .
cd "$0"
exec "$@"
"""


@pytest.fixture(scope="module")
def run(project):
    # The machine has no egress, so the images must be in the cache.
    project.rig.boot("builder").destroy()
    machine = project.rig.boot_virtual("machine", share="/")
    machine.run("sh", "-ec", MOUNT)
    variables = {name: os.environ[name] for name in ("HOME", "PATH", "TERRAKEEL_CACHE")}
    variables |= {"TMPDIR": "/scratch", "TERRAKEEL_BIN": BINARY, "LANG": "C.UTF-8"}
    variables["TERRAKEEL_TIMEOUT_SCALE"] = SCALE * 5
    environment = ["env", *(f"{name}={value}" for name, value in variables.items())]
    enter = ["unshare", "--mount", "sh", "-ec", ENTER, str(REPOSITORY)]
    return lambda *command: machine.run(*enter, *environment, *command)


def test_the_rigs_own_tests_of_cgroups_pass(run):
    assert run("stat", "--file-system", "--format=%T", "/sys/fs/cgroup") == "cgroup2fs\n"
    selected = ("-k", "preflight or restart or nothing_is_left", "tests/hosts/test_rig.py")

    # With CI set, a rig that cannot run is a failure.
    report = run("env", "CI=true", sys.executable, "-m", "pytest", "--slow", "-n0", *selected)

    assert " passed" in report


def test_the_demo_forms_a_cluster_and_passes_the_smoke_test(run):
    output = run("scripts/demo", "kubeadm")

    print(output)
    nodes = [line.split()[:2] for line in output.splitlines() if line.endswith(f" v{KUBERNETES}")]
    assert nodes[:3] == [["cp1", "Ready"], ["w1", "Ready"], ["w2", "Ready"]]
