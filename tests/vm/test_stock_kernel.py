"""A worker in a virtual machine, with swap, AppArmor and ufw.

The control plane is in namespaces, since on an emulated processor it loses its leader elections.
"""

import re

import pytest

from rigs.timeouts import eventually
from tests.hosts import checks

pytestmark = pytest.mark.slow

YES = ("--yes", "--timeout", "15m")
FIREWALL = "apt-get update && apt-get install --yes ufw && ufw allow 22/tcp && ufw --force enable"
SUBNET, POD_CIDR = "192.168.10.0/24", "10.244.0.0/16"


@pytest.fixture(scope="module")
def hosts(project):
    cp1, w1 = project.rig.boot("cp1"), project.rig.boot_virtual("w1")
    w1.run("sh", "-c", FIREWALL)
    project.use([cp1], [w1])
    project.change({"api": None})
    return cp1, w1


def has_swap(host):
    return host.run("swapon", "--show", "--noheadings") != ""


def modules(host):
    return {line.split()[0] for line in host.run("cat", "/proc/modules").splitlines()}


def boot_id(host):
    return host.run("cat", "/proc/sys/kernel/random/boot_id").strip()


def ready_containers(control_plane):
    """The ids of the worker's, in kube-system."""
    selected = ("pods", "--namespace=kube-system", "--field-selector=spec.nodeName=w1")
    pods = checks.get(control_plane, *selected)["items"]
    statuses = [each for pod in pods for each in pod["status"].get("containerStatuses", [])]
    return {each["containerID"] for each in statuses if each["ready"]}


def assert_works(project, worker):
    assert not has_swap(worker)
    assert {"overlay", "br_netfilter"} <= modules(worker)
    assert worker.run("ufw", "status").startswith("Status: active")
    checks.assert_passes_smoke(project, nodes=2)


def test_the_machine_is_as_servers_come(hosts):
    w1 = hosts[1]
    assert w1.run("stat", "--file-system", "--format=%T", "/sys/fs/cgroup") == "cgroup2fs\n"
    assert w1.run("aa-enabled") == "Yes\n"
    assert has_swap(w1)
    assert "br_netfilter" not in modules(w1)


def test_the_command_that_the_probe_gives_opens_the_firewall(project, hosts):
    [error] = project.refusal("plan")

    assert error["message"] == "w1: ufw blocks TCP 10250 for cp1"
    [command] = re.findall("`(.*?)`", error["help"])
    for cidr in (SUBNET, POD_CIDR):
        hosts[1].run("sh", "-c", command.replace("CIDR", cidr))


def test_create(project, hosts):
    w1 = hosts[1]

    project.run("up", *YES)

    assert_works(project, w1)
    profile = "cat /proc/$(pidof -s coredns)/attr/apparmor/current"
    assert w1.run("sh", "-c", profile) == "cri-containerd.apparmor.d (enforce)\n"


def test_patch_reboots_it_in_order(project, hosts):
    w1, earlier = hosts[1], boot_id(hosts[1])
    w1.write("/run/reboot-required", "")

    project.run("patch", *YES)

    assert boot_id(w1) != earlier
    assert "reboot.target" in w1.run("journalctl", "--boot=-1", "--lines=50")
    assert_works(project, w1)


def test_it_comes_back_with_its_settings_after_a_power_cut(project, hosts):
    cp1, w1 = hosts
    project.change({"pools": {"workers": {"kubelet": {"maxPods": 50}}}})
    project.run("up", *YES)
    earlier = ready_containers(cp1)
    w1.write("/root/unflushed", "lost")

    w1.power_off()
    w1.power_on()

    # Otherwise this was no real power cut.
    assert w1.attempt("cat", "/root/unflushed").stdout == ""
    eventually(lambda: len(ready_containers(cp1) - earlier) == 2, "CoreDNS and kube-proxy", 300)
    assert checks.get(cp1, "node", "w1")["status"]["capacity"]["pods"] == "50"
    assert_works(project, w1)
    checks.assert_up_changes_nothing(project, *hosts)


def test_destroy_gives_it_its_swap_back(project, hosts):
    w1 = hosts[1]

    project.run("down", *YES)

    checks.assert_is_blank(w1)
    w1.run("systemctl", "start", "swap.target")
    assert has_swap(w1)
