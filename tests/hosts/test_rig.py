"""The hosts rig itself: what other tests take for granted."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from rigs.hosts.cgroups import IS_V2
from rigs.hosts.commands import RigError
from rigs.hosts.handle import KUBERNETES, Rig
from rigs.hosts.layout import Layout
from rigs.paths import REPOSITORY
from rigs.timeouts import eventually, scaled

pytestmark = pytest.mark.slow

MARKER_UNIT = """
[Service]
Type=oneshot
ExecStart=/usr/bin/touch /run/started-at-boot
[Install]
WantedBy=multi-user.target
"""


def ssh(rig, host, command, *options):
    return rig.attempt("ssh", "-oBatchMode=yes", *options, f"ops@{host.address}", command)


def test_hosts_take_the_rigs_key_and_have_keys_of_their_own(rig):
    one, two = rig.boot_all(["one", "two"])
    stranger = rig.boot("stranger", known=False)

    assert ssh(rig, one, "hostname; id -un; sudo id -un").stdout == "one\nops\nroot\n"
    assert ssh(rig, two, "systemctl is-system-running").stdout == "running\n"
    assert one.host_key != two.host_key
    assert "Host key verification failed" in ssh(rig, stranger, "true").stderr
    with rig.inside(), socket.create_connection((one.address, 22)) as connection:
        assert connection.recv(4) == b"SSH-"


def test_the_network_leads_to_the_mirror_and_to_other_subnets_only(rig, tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/note").write_text("served")
    url = rig.publish_files("v1/manifests", tmp_path / "files")
    rig.add_subnet("10.240.0.0/24", mtu=1460)
    near, far = rig.boot_all({"near": "192.168.10.11", "far": "10.240.0.2"})

    assert far.run("curl", "--fail", f"{url}/note") == "served"
    assert far.run("cat", "/sys/class/net/eth0/mtu") == "1460\n"
    assert near.run("bash", "-c", f"head -c4 < /dev/tcp/{far.address}/22") == "SSH-"
    # The gateway of every host is the rig's namespace, so no other route exists.
    routes = {line.split()[0] for line in rig.run("ip", "route").splitlines()}
    assert routes == {"192.168.10.0/24", "10.240.0.0/24"}
    assert near.run("ip", "route", "show", "default").split()[2] == "192.168.10.1"


def test_apt_accepts_the_signature_of_the_kubernetes_repository(rig):
    host = rig.boot("one")
    url, key = rig.publish_kubernetes(KUBERNETES), "/etc/apt/keyrings/kubernetes.asc"
    host.run("curl", "--fail", "--output", key, f"{url}/Release.key")
    host.write("/etc/apt/sources.list.d/kubernetes.list", f"deb [signed-by={key}] {url}/ /\n")
    host.run("apt-get", "update", "--error-on=any")

    plan = host.run("apt-get", "install", "--simulate", "kubelet", "containerd", "keepalived")

    assert f"Inst kubelet ({KUBERNETES}-1.1" in plan


def test_a_host_behind_a_jump_host_is_reached_only_through_it(rig):
    jump, hidden = rig.boot("jump"), rig.boot("hidden", behind_jump_host=True)

    assert "unreachable" in ssh(rig, hidden, "true").stderr
    assert ssh(rig, hidden, "hostname", f"-Jops@{jump.address}").stdout == "hidden\n"
    assert "Packages" in hidden.run("apt-get", "update", "--error-on=any")


def test_a_host_can_be_booted_to_fail_preflight_checks(rig):
    unfit = {"sudo": False, "cpus": 1, "memory_mib": 900, "memory_cgroup": False}
    host = rig.boot("one", hostname="twin", os_release="ID=alpine\n", **unfit)

    seen = ssh(rig, host, "hostname; cat /etc/os-release; nproc; head -n1 /proc/meminfo").stdout

    assert seen.split() == ["twin", "ID=alpine", "1", "MemTotal:", "921600", "kB"]
    assert "password is required" in ssh(rig, host, "sudo -n true").stderr
    listing = ("cat", "/sys/fs/cgroup/cgroup.controllers") if IS_V2 else ("ls", "/sys/fs/cgroup")
    assert {"memory", "pids"} & set(host.run(*listing).split()) == {"pids"}


def test_a_restart_keeps_the_disk_and_nothing_else(rig):
    host = rig.boot("one")
    host.write("/etc/systemd/system/marker.service", MARKER_UNIT)
    host.run("systemctl", "enable", "marker")
    host.write("/etc/sysctl.d/kept.conf", "net.ipv4.ip_default_ttl = 99\n")
    host.write("/run/lost", "")
    host.run("sysctl", "net.ipv4.ip_forward=1")
    host.run("ip", "route", "add", "10.244.1.0/24", "dev", "eth0")

    host.power_off()
    assert ssh(rig, host, "true", "-oConnectTimeout=1").returncode == 255
    host.power_on()

    assert ssh(rig, host, "ls /run/lost /run/started-at-boot").stdout == "/run/started-at-boot\n"
    assert host.run("sysctl", "-n", "net.ipv4.ip_default_ttl", "net.ipv4.ip_forward") == "99\n0\n"
    assert "10.244.1.0" not in host.run("ip", "route")


def test_a_destroyed_host_frees_its_name_and_address(rig):
    old = rig.boot("one", behind_jump_host=True)
    old.write("/etc/old", "")
    with pytest.raises(RigError, match="already has one"):
        rig.boot("two", old.address)

    old.destroy()
    new = rig.boot("one", old.address)

    assert ssh(rig, new, "test ! -e /etc/old").returncode == 0


def test_global_kernel_settings_are_out_of_a_hosts_reach(rig):
    host = rig.boot("one")

    assert host.attempt("test", "-w", "/proc/sys/vm/swappiness").returncode == 1
    assert host.run("stat", "--file-system", "--format=%T", "/proc/sys/kernel/panic") == "tmpfs\n"


def test_two_rigs_can_use_the_same_address(rig, tmp_path):
    here = rig.boot("here", "192.168.10.11")
    with Rig(tmp_path / "other") as other:
        there = other.boot("there", here.address)
        assert ssh(other, there, "hostname").stdout == "there\n"
    assert ssh(rig, here, "hostname").stdout == "here\n"


def remains(layout):
    """Cgroups cannot go while a host's process lives, nor can its mounts and links outlive it."""
    return [path for path in (*layout.cgroup, layout.home, layout.running) if path.exists()]


@pytest.mark.usefixtures("hosts_can_run")
@pytest.mark.parametrize("kill_supervisor", [False, True])
def test_nothing_is_left_after_a_failure(tmp_path, kill_supervisor):
    def fail_inside():
        with Rig(tmp_path) as rig:
            rig.boot("one")
            layout = Layout.load(tmp_path)
            client = subprocess.Popen(
                rig.command("sh", "-c", "echo; exec sleep 600"), stdout=subprocess.PIPE
            )
            client.stdout.readline()
            if kill_supervisor:
                os.kill(int(layout.network.readlink().parts[2]), signal.SIGKILL)
            raise LookupError(layout, client)

    with pytest.raises(LookupError) as failure:
        fail_inside()

    layout, client = failure.value.args
    assert client.wait(scaled(60)) == -signal.SIGKILL
    assert remains(layout) == []
    assert str(tmp_path) not in Path("/proc/mounts").read_text()


@pytest.mark.usefixtures("hosts_can_run")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name)
def test_nothing_is_left_after_a_signal_to_the_command(tmp_path, number):
    command = [sys.executable, "-m", "rigs.hosts", "--dir", str(tmp_path)]
    with subprocess.Popen([*command, "one"], cwd=REPOSITORY, stdout=subprocess.PIPE) as process:
        try:
            login = process.stdout.readline().split()[1]
            layout = Layout.load(tmp_path)
            visit = [*command, "--run", "ssh", "--", login, "hostname"]
            assert subprocess.check_output(visit, cwd=REPOSITORY) == b"one\n"
            assert len(remains(layout)) == len(layout.cgroup) + 2
        finally:
            process.send_signal(number)

    eventually(lambda: not remains(layout), "the rig to go")
