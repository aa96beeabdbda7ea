"""Starts one host's systemd in new namespaces, and prints its process id.

The standard streams close when systemd takes over. Anything on standard error is a failure.
"""

import os
import socket
import sys
from ipaddress import IPv4Address
from pathlib import Path
from typing import NoReturn

from . import cgroups, disk, kernel, kernel_view
from .commands import run
from .layout import Layout
from .machine import Machine
from .network import MIRROR_ADDRESS, Network, gateway

#: Runs a command without the capabilities that reach past namespaces.
CONFINED = [
    "/usr/bin/setpriv",
    "--bounding-set=-audit_control,-audit_read,-mac_admin,-sys_boot,-sys_module,-sys_rawio,"
    "-sys_time,-syslog,-wake_alarm",
]

#: In a container, systemd reads its arguments as the kernel's command line.
_CGROUP_V1 = ["systemd.unified_cgroup_hierarchy=0", "SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1"]
_SYSTEMD = ["/lib/systemd/systemd", *([] if cgroups.IS_V2 else _CGROUP_V1)]


def main() -> None:
    layout, name = Layout.load(Path(sys.argv[1])), sys.argv[2]
    machine = Machine.load(layout.hosts / name)
    os.umask(0o022)
    group = layout.cgroup_of(name)
    cgroups.create(group)
    if machine.cpus:
        cgroups.limit_cpus(group, machine.cpus)
    kernel.unshare(kernel.NETWORK)
    _connect(Network(layout.network), IPv4Address(machine.address), machine.default_route)
    kernel.unshare(kernel.PROCESSES)
    if pid := os.fork():
        print(pid)
    else:
        # systemd can enable no controller of v2 in a group that has another process.
        cgroups.join(group, machine.memory_cgroup)
        _become_init(layout.hosts / name, machine)


def _connect(network: Network, address: IPv4Address, default_route: bool) -> None:
    interface, mtu = network.interface(address)
    network.plug_in(interface, mtu, os.getpid())
    # A new namespace inherits this from the machine, where a real host starts without it.
    run("sysctl", "net.ipv4.ip_forward=0")
    destination = "default" if default_route else MIRROR_ADDRESS
    commands = [
        "link set lo up",
        f"address add {interface} broadcast + dev eth0",
        "link set eth0 up",
        f"route add {destination} via {gateway(interface.network)}",
    ]
    run("ip", "-batch", "-", stdin="\n".join(commands))


def _become_init(directory: Path, machine: Machine) -> NoReturn:
    kernel.unshare(kernel.MOUNTS | kernel.HOSTNAME | kernel.IPC | kernel.CGROUPS)
    kernel.mount("", Path("/"), flags=kernel.RECURSIVE | kernel.PRIVATE)
    root = disk.mount(directory, Path(machine.image))
    kernel_view.mount_all(root, machine)
    socket.sethostname((root / "etc/hostname").read_text().strip())
    kernel.switch_root(root)
    kernel.mount("", Path("/"), flags=kernel.RECURSIVE | kernel.SHARED)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)
    os.execve(CONFINED[0], [*CONFINED, *_SYSTEMD], {"container": "terrakeel-rig"})


if __name__ == "__main__":
    main()
