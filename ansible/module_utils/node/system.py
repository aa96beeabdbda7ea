"""Gathers facts about the machine and its packages."""

import hashlib
import math
import os
import re
import socket
import time
from pathlib import Path
from typing import Any

from ansible.module_utils.node import manifests
from ansible.module_utils.node.commands import run, try_run
from ansible.module_utils.node.files import exists, glob, read

_VERSION = r"\d+\.\d+\.\d+"
_MODULES = ("br_netfilter", "ipip", "overlay", "vxlan")
#: As /proc/cpuinfo names them. `pni` is SSE3.
_X86_64_V2 = {"cx16", "lahf_lm", "pni", "popcnt", "sse4_1", "sse4_2", "ssse3"}


def machine() -> dict[str, Any]:
    controllers = Path("/sys/fs/cgroup/cgroup.controllers")
    has_memory_v1 = exists(Path("/sys/fs/cgroup/memory"))
    return {
        "os_release": read("/etc/os-release"),
        # The kernel's architecture would be wrong: 32-bit Raspberry Pi OS has a 64-bit kernel.
        "architecture": try_run("dpkg", "--print-architecture").stdout.strip(),
        "has_systemd": exists(Path("/run/systemd/system")),
        "hostname": socket.gethostname(),
        "boot_id": read("/proc/sys/kernel/random/boot_id").strip(),
        "cpus": len(os.sched_getaffinity(0)),
        "missing_cpu_flags": _missing_cpu_flags(),
        "memory_mib": int(_first(r"MemTotal:\s+(\d+)", read("/proc/meminfo"))) // 1024,
        "cgroup_version": 2 if exists(controllers) else 1,
        "has_memory_cgroup": "memory" in read(controllers).split() or has_memory_v1,
        "missing_modules": [name for name in _MODULES if not _has_module(name)],
    }


def _missing_cpu_flags() -> list[str]:
    """What an x86 processor lacks of x86-64-v2. Other processors have no line of `flags`."""
    flags = _first(r"(?m)^flags\s*:(.*)$", read("/proc/cpuinfo")).split()
    return sorted(_X86_64_V2.difference(flags)) if flags else []


def _has_module(name: str) -> bool:
    """Whether the kernel module is built in, loaded or loadable."""
    if exists(Path("/sys/module", name)):
        return True
    if name == "br_netfilter" and exists(Path("/proc/sys/net/bridge")):
        return True
    return try_run("modprobe", "--dry-run", name).returncode == 0


def software() -> dict[str, Any]:
    columns = "${Package} ${db:Status-Want} ${db:Status-Status} ${Version}\n"
    listing = run("dpkg-query", "--show", f"--showformat={columns}")
    rows = [line.split(" ") for line in listing.splitlines()]
    installed = {name: version for name, _, status, version in rows if status == "installed"}
    stable_statuses = ("installed", "config-files", "not-installed")
    has_partial_package = any(status not in stable_statuses for _, _, status, _ in rows)
    kubernetes = {
        name: _first(_VERSION, installed.get(name, ""))
        for name in ("kubeadm", "kubectl", "kubelet")
    }
    return {
        # One string, because Ansible is slow with long lists.
        "packages": " ".join(installed),
        "held": [name for name, want, _, _ in rows if want == "hold"],
        "versions": kubernetes,
        "api_server_version": manifests.version(manifests.API_SERVER),
        "etcd_version": manifests.version(manifests.ETCD),
        "firewall": _firewall(installed),
        "dpkg_interrupted": has_partial_package or bool(glob("/var/lib/dpkg/updates/[0-9]*")),
        # A broken program must not block `backup` or `down`, so it gives an empty value here.
        # The plans that configure containerd refuse that.
        "containerd": {
            # Docker's package conflicts with the distribution's, and works just as well.
            "package": "containerd.io" if "containerd.io" in installed else "containerd",
            "version": _first(_VERSION, try_run("containerd", "--version").stdout),
            "has_custom_config": _is_customised(Path("/etc/containerd/config.toml")),
            "pause_image": _pause_image(kubernetes["kubeadm"]),
        },
    }


def _firewall(installed: dict[str, str]) -> str:
    """The firewall that is turned on, or "" if neither is."""
    if "ufw" in installed and re.search(r"(?mi)^ENABLED=\W?yes", read("/etc/ufw/ufw.conf")):
        return "ufw"
    if "firewalld" in installed and try_run("systemctl", "is-active", "firewalld").returncode == 0:
        return "firewalld"
    return ""


def seconds_running(unit: str) -> float:
    """Infinite if the unit is not running."""
    if try_run("systemctl", "is-active", unit).returncode != 0:
        return math.inf
    since = try_run(
        "systemctl", "show", "--value", "--property=ActiveEnterTimestampMonotonic", unit
    )
    return time.monotonic() - int(since.stdout) / 1e6


def _is_customised(config: Path) -> bool:
    if not exists(config):
        return False
    shipped = try_run("dpkg-query", "--show", "--showformat=${Conffiles}", "containerd*").stdout
    return hashlib.md5(config.read_bytes(), usedforsecurity=False).hexdigest() not in shipped


def _pause_image(version: str) -> str:
    if not version:
        return ""
    images = try_run("kubeadm", "config", "images", "list", "--kubernetes-version", version)
    return _first(r"\S+/pause:\S+", images.stdout)


def _first(pattern: str, text: str) -> str:
    """The first match, or "" if there is none."""
    matches = re.findall(pattern, text)
    return str(matches[0]) if matches else ""
