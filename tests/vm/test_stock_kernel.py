"""Two virtual machines with swap, AppArmor and ufw, and with no setting for the rig's sake."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from rigs.timeouts import eventually
from tests.hosts import checks

pytestmark = pytest.mark.slow

#: Without KVM, everything takes about ten times as long as in namespaces.
YES = ("--yes", "--timeout", "20m")
RECOVERY_SECONDS = 900
FIREWALL = """
apt-get update && apt-get install --yes ufw && ufw allow 22/tcp && ufw --force enable
"""
SUBNET, POD_CIDR = "192.168.10.0/24", "10.244.0.0/16"


@pytest.fixture(scope="module")
def hosts(project):
    def boot(name):
        host = project.rig.boot_virtual(name)
        host.run("sh", "-c", FIREWALL)
        return host

    with ThreadPoolExecutor() as pool:
        cp1, w1 = pool.map(boot, ["cp1", "w1"])
    project.use([cp1], [w1])
    project.change({"api": None, "kubeadm": None})
    return cp1, w1


def has_swap(host):
    return host.run("swapon", "--show", "--noheadings") != ""


def modules(host):
    return {line.split()[0] for line in host.run("cat", "/proc/modules").splitlines()}


def boot_id(host):
    return host.run("cat", "/proc/sys/kernel/random/boot_id").strip()


def assert_works(project, hosts):
    for host in hosts:
        assert not has_swap(host)
        assert {"overlay", "br_netfilter"} <= modules(host)
        assert host.run("ufw", "status").startswith("Status: active")
    checks.assert_passes_smoke(project, nodes=2)


def test_the_hosts_are_as_servers_come(hosts):
    for host in hosts:
        assert host.run("stat", "--file-system", "--format=%T", "/sys/fs/cgroup") == "cgroup2fs\n"
        assert host.run("aa-enabled") == "Yes\n"
        assert has_swap(host)
        assert "br_netfilter" not in modules(host)


def test_the_commands_that_the_probe_gives_open_the_firewall(project, hosts):
    errors = project.refusal("plan")

    assert sorted(error["message"] for error in errors) == [
        "cp1: ufw blocks TCP 6443 for w1",
        "w1: ufw blocks TCP 10250 for cp1",
    ]
    for host in hosts:
        for command in re.findall("`(.*?)`", errors[0]["help"]):
            for cidr in (SUBNET, POD_CIDR):
                host.run("sh", "-c", command.replace("CIDR", cidr))


def test_create(project, hosts):
    project.run("up", *YES)

    assert_works(project, hosts)
    profile = "cat /proc/$(pidof -s coredns)/attr/apparmor/current"
    assert hosts[0].run("sh", "-c", profile) == "cri-containerd.apparmor.d (enforce)\n"


def test_patch_reboots_each_host_in_order(project, hosts):
    before = [boot_id(host) for host in hosts]
    for host in hosts:
        host.write("/run/reboot-required", "")

    project.run("patch", *YES)

    for host, earlier in zip(hosts, before, strict=True):
        assert boot_id(host) != earlier
        assert "reboot.target" in host.run("journalctl", "--boot=-1", "--lines=50")
    assert_works(project, hosts)


def test_a_write_that_the_api_confirmed_outlives_a_power_cut(project, hosts):
    cp1 = hosts[0]
    value = checks.create_secret(cp1, "word")
    cp1.write("/root/unflushed", "lost")
    for host in hosts:
        host.power_off()

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda host: host.power_on(), hosts))

    # Otherwise this was no real power cut.
    assert cp1.attempt("cat", "/root/unflushed").stdout == ""
    for host in hosts:
        reported = f"--for=jsonpath={{.status.nodeInfo.bootID}}={boot_id(host)}"
        wait = ("wait", f"node/{host.name}", reported)
        eventually(lambda wait=wait: checks.attempt(cp1, *wait), host.name, RECOVERY_SECONDS)
    assert checks.read_secret(cp1, "word") == value
    assert_works(project, hosts)
    checks.assert_up_changes_nothing(project, *hosts)


def test_destroy_gives_the_hosts_their_swap_back(project, hosts):
    project.run("down", *YES)

    for host in hosts:
        checks.assert_is_blank(host)
        host.run("systemctl", "start", "swap.target")
        assert has_swap(host)
