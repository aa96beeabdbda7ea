"""Says why the rig cannot run on this machine."""

import os
import platform
import subprocess
from pathlib import Path

from rigs.paths import REPOSITORY

from . import cgroups

_V1_CONTROLLERS = {
    "cpu",
    "cpuacct",
    "cpuset",
    "devices",
    "freezer",
    "memory",
    "name=systemd",
    "pids",
}


def unsupported_reason() -> str | None:
    if platform.system() != "Linux" or platform.machine() != "x86_64":
        return "the hosts rig needs Linux on x86-64"
    if platform.freedesktop_os_release().get("ID") not in ("debian", "ubuntu"):
        return "the hosts rig needs Debian or Ubuntu, since it builds its hosts with apt"
    if os.geteuid() != 0:
        return "the hosts rig needs root"
    if missing := _missing_controllers():
        return f"the hosts rig needs the cgroup controllers {', '.join(sorted(missing))}"
    if closed := [directory for directory in cgroups.parent() if not os.access(directory, os.W_OK)]:
        return f"the hosts rig needs to create cgroups in {closed[0]}"
    if packages := _missing_packages("debian.txt"):
        return f"the hosts rig needs more packages; run: apt-get install {' '.join(packages)}"
    if not _succeeds("unshare", "--mount", "--net", "--pid", "--cgroup", "--fork", "true"):
        return "the hosts rig needs to create namespaces, which is not allowed here"
    if not Path("/proc/sys/net/bridge").exists():
        return "the hosts rig needs a kernel module; run: modprobe br_netfilter"
    return None


def virtual_unsupported_reason() -> str | None:
    if reason := unsupported_reason():
        return reason
    if packages := _missing_packages("debian-vm.txt"):
        return f"virtual machines need more packages; run: apt-get install {' '.join(packages)}"
    if not Path("/dev/net/tun").exists():
        return "virtual machines need a kernel module; run: modprobe tun"
    return None


def _missing_controllers() -> set[str]:
    if cgroups.IS_V2:
        present = (cgroups.ROOT / "cgroup.controllers").read_text().split()
        return set(cgroups.V2_CONTROLLERS) - set(present)
    return _V1_CONTROLLERS - {name for each in cgroups.own() for name in each.split(",")}


def _missing_packages(requirements: str) -> list[str]:
    lines = (REPOSITORY / "requirements" / requirements).read_text().splitlines()
    wanted = [line for line in lines if line and not line.startswith("#")]
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *wanted]
    states = subprocess.run(query, capture_output=True, text=True, check=False).stdout.splitlines()
    return [name for name in wanted if f"{name} installed" not in states]


def _succeeds(*command: str) -> bool:
    return subprocess.run(command, capture_output=True, check=False).returncode == 0
