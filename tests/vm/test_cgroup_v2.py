"""The hosts rig on cgroup v2: this machine's own files run on a virtual machine's kernel."""

import os
import sys

import pytest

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
mkdir -p root/boot root/scratch
"""
#: The hosts' disks are overlays too, and so need a plain file system in /scratch.
ENTER = """
cd /machine/root
for each in boot dev proc sys; do mount --rbind /$each $each; done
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


@pytest.mark.parametrize(
    "selected",
    [
        ("-k", "preflight or after_a_failure", "tests/hosts/test_rig.py"),
        ("tests/hosts/test_one_node.py",),
    ],
    ids=["rig", "cluster"],
)
def test_the_hosts_rigs_tests_pass(run, selected):
    assert run("stat", "--file-system", "--format=%T", "/sys/fs/cgroup") == "cgroup2fs\n"

    # With CI set, a rig that cannot run is a failure.
    report = run("env", "CI=true", sys.executable, "-m", "pytest", "--slow", "-n0", *selected)

    print(report)
    assert " passed" in report
