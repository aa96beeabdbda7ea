"""A host that QEMU runs, with a kernel of its own, on the network of a hosts rig."""

import os
import shlex
import subprocess
from ipaddress import IPv4Address
from pathlib import Path

from rigs.timeouts import eventually

from . import disk
from .commands import RigError, run
from .console import Console
from .layout import Layout
from .network import MIRROR_ADDRESS, Network, gateway, hardware_address, port_name

_DISK_SIZE, _MEMORY_MIB, _CPUS = "16G", 4096, 2
_BOOT_SECONDS = 600
#: Mitigations make an emulated system call several times slower.
_KERNEL_ARGUMENTS = "root=/dev/vda ro console=ttyS0 mitigations=off"
#: The oldest model with x86-64-v2 and AES. Emulated vector instructions are slower than none.
_EMULATED_CPU = "Westmere"


class VirtualHost(Console):
    def __init__(
        self, layout: Layout, name: str, login: str, image: Path, share: Path | None
    ) -> None:
        self.name = name
        self.address = login.partition("@")[2]
        self._layout, self._login, self._image, self._share = layout, login, image, share
        self._directory = layout.virtual_hosts / name
        self._log = layout.directory / f"{name}.console"
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def host_key(self) -> str:
        return disk.host_key(self._directory)

    def create(self, repositories: list[str], public_key: str) -> None:
        network = Network(self._layout.network)
        interface, _ = network.interface(IPv4Address(self.address))
        link = f"Address={interface}\nGateway={gateway(interface.network)}\nDNS={MIRROR_ADDRESS}\n"
        files = {
            "/etc/ssh/authorized_keys": f"{public_key}\n",
            "/etc/ssh/sshd_config.d/keys.conf": "AuthorizedKeysFile /etc/ssh/authorized_keys\n",
            "/etc/systemd/network/10-lan.network": f"[Match]\nName=en*\n[Network]\n{link}",
        }
        disk.write_identity(self._directory, self.name, repositories, files)
        (self._directory / "root").mkdir()
        # The mount joins the two trees for mkfs, and ends with its namespace.
        script = (
            'mount -t overlay -o "lowerdir=changes:$1" overlay root && mkfs.ext4 -qd root disk "$2"'
        )
        arguments = (self._image, _DISK_SIZE)
        run("unshare", "--mount", "sh", "-c", script, "sh", *arguments, cwd=self._directory)
        network.add_tap(interface.ip)

    def command(self, *command: str) -> list[str]:
        """Through SSH, on a connection that the commands share."""
        options = {
            "BatchMode": "yes",
            "ConnectTimeout": 20,
            "ControlMaster": "auto",
            "ControlPath": self._control_socket,
            "ControlPersist": 60,
            "ServerAliveInterval": 20,
        }
        ssh = ["ssh", *(f"-o{name}={value}" for name, value in options.items()), self._login]
        return [str(self._layout.enter), *ssh, shlex.join(["sudo", "--", *command])]

    def power_on(self) -> None:
        """Returns once systemd has started the enabled units."""
        if self._process:
            raise RigError(f"{self.name} is already on")
        with self._log.open("a") as log:
            # In the rig's network, so that it ends with the rig.
            self._process = subprocess.Popen(
                [self._layout.enter, "qemu-system-x86_64", *self._hardware()],
                cwd=self._directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.wait_until_started()

    def wait_until_started(self) -> None:
        def has_started() -> bool:
            if self._process is None or self._process.poll() is not None:
                raise RigError(f"{self.name} is off; see {self._log}")
            return self.has_started()

        eventually(has_started, f"{self.name} to start; see {self._log}", _BOOT_SECONDS)

    def power_off(self) -> None:
        """A power cut. What the kernel has not yet written to the disk is lost."""
        if self._process:
            self._process.kill()
            self._process.wait()
        self._process = None
        self._control_socket.unlink(missing_ok=True)

    @property
    def _control_socket(self) -> Path:
        return self._layout.home / f"{self.name}.socket"

    def _hardware(self) -> list[str]:
        address = IPv4Address(self.address)
        arguments = [
            *("-nodefaults", "-machine", "q35", "-smp", str(_CPUS), "-m", str(_MEMORY_MIB)),
            *_processor(),
            *("-display", "none", "-serial", "stdio", "-device", "virtio-rng-pci"),
            *("-kernel", str(self._image / "vmlinuz"), "-initrd", str(self._image / "initrd.img")),
            *("-append", _KERNEL_ARGUMENTS),
            # Killing QEMU leaves this machine's cache intact, so a flush has nothing to protect.
            *("-drive", "file=disk,format=raw,if=virtio,cache=unsafe"),
            *("-netdev", f"tap,id=lan,ifname={port_name(address)},script=no,downscript=no"),
            *("-device", f"virtio-net-pci,netdev=lan,romfile=,mac={hardware_address(address)}"),
        ]
        if self._share:
            options = "mount_tag=share,security_model=none,readonly=on,multidevs=remap"
            arguments += ["-virtfs", f"local,path={self._share},{options}"]
        return arguments


def _processor() -> list[str]:
    flags = Path("/proc/cpuinfo").read_text().split()
    if ("vmx" in flags or "svm" in flags) and os.access("/dev/kvm", os.R_OK | os.W_OK):
        return ["-accel", "kvm", "-cpu", "host"]
    return ["-accel", "tcg,thread=multi,tb-size=1024", "-cpu", _EMULATED_CPU]
