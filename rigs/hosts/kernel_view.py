"""Mounts /run, /proc, /sys and /dev so that a host sees the shared kernel but does not alter it."""

import os
import re
import stat
import uuid
from pathlib import Path

from . import cgroups
from .kernel import BIND, READ_ONLY, REMOUNT, mount
from .machine import Machine

#: The kubelet insists on writing these global settings, so each host has plain files for them.
_KUBELET_SETTINGS = (
    "kernel/keys/root_maxbytes",
    "kernel/keys/root_maxkeys",
    "kernel/panic",
    "kernel/panic_on_oops",
    "vm/overcommit_memory",
    "vm/panic_on_oom",
)

#: The first is global although it is under net/.
_READ_ONLY = ("sys/net/netfilter/nf_hooks_lwtunnel", "sysrq-trigger", "irq", "bus", "fs")

#: The kubelet needs a kmsg to open, and gets the null device.
_DEVICES = {
    "full": (1, 7),
    "kmsg": (1, 3),
    "null": (1, 3),
    "random": (1, 8),
    "tty": (5, 0),
    "urandom": (1, 9),
    "zero": (1, 5),
}


def mount_all(root: Path, machine: Machine) -> None:
    hierarchies = [each for each in cgroups.own() if machine.memory_cgroup or each != "memory"]
    mount("tmpfs", root / "run", "tmpfs", options="mode=755")
    _mount_proc(root / "proc")
    _replace_proc_files(root, _proc_files(machine))
    _mount_sys(root / "sys", hierarchies)
    _mount_dev(root / "dev")


def _mount_proc(proc: Path) -> None:
    mount("proc", proc, "proc")
    for path in (proc / "sys", proc / "sys/net"):
        mount(path, path, flags=BIND)
    mount("", proc / "sys", flags=REMOUNT | BIND | READ_ONLY)
    for path in filter(Path.exists, (proc / name for name in _READ_ONLY)):
        mount(path, path, flags=BIND)
        mount("", path, flags=REMOUNT | BIND | READ_ONLY)


def _proc_files(machine: Machine) -> dict[str, str]:
    def real(name: str) -> str:
        return Path("/proc", name).read_text()

    files = {f"sys/{name}": real(f"sys/{name}") for name in _KUBELET_SETTINGS}
    files["sys/kernel/random/boot_id"] = f"{uuid.uuid4()}\n"
    # `swapoff --all` must not find this machine's swap.
    files["swaps"] = "Filename\tType\tSize\tUsed\tPriority\n"
    if machine.memory_mib:
        size = rf"\1 {machine.memory_mib * 1024}"
        files["meminfo"] = re.sub(r"(?m)^(Mem\w+:) +\d+", size, real("meminfo"))
    if machine.cpus:
        processors = real("cpuinfo").strip().split("\n\n")[: machine.cpus]
        files["cpuinfo"] = "".join(f"{each}\n\n" for each in processors)
    if not machine.memory_cgroup:
        files["cgroups"] = re.sub(r"(?m)^memory\s.*", "memory\t0\t1\t0", real("cgroups"))
    return files


def _replace_proc_files(root: Path, files: dict[str, str]) -> None:
    source = root / "run/replacement"
    for name, content in files.items():
        source.write_text(content)
        mount(source, root / "proc" / name, flags=BIND)
        source.unlink()


def _mount_sys(sys: Path, hierarchies: list[str]) -> None:
    mount("sysfs", sys, "sysfs", READ_ONLY)
    top = sys / "fs/cgroup"
    if cgroups.IS_V2:
        mount("cgroup2", top, "cgroup2")
        return
    mount("tmpfs", top, "tmpfs", options="mode=755")
    for controllers in hierarchies:
        directory = top / cgroups.mount_name(controllers)
        directory.mkdir()
        options = f"none,{controllers}" if controllers.startswith("name=") else controllers
        mount("cgroup", directory, "cgroup" if controllers else "cgroup2", options=options)
    mount("", top, flags=REMOUNT | BIND | READ_ONLY)


def _mount_dev(dev: Path) -> None:
    mount("tmpfs", dev, "tmpfs", options="mode=755")
    for name, numbers in _DEVICES.items():
        os.mknod(dev / name, stat.S_IFCHR, os.makedev(*numbers))
        (dev / name).chmod(0o666)
    (dev / "shm").mkdir()
    (dev / "pts").mkdir()
    mount("devpts", dev / "pts", "devpts", options="newinstance,ptmxmode=666,mode=620,gid=5")
    (dev / "ptmx").symlink_to("pts/ptmx")
