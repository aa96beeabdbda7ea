"""One host: its console and its power switch."""

import shutil
import subprocess
import sys
from ipaddress import IPv4Address
from pathlib import Path

from rigs.paths import REPOSITORY
from rigs.timeouts import eventually

from . import cgroups, disk
from .boot import CONFINED
from .commands import RigError, output_of
from .console import Console
from .layout import Layout
from .machine import Machine
from .network import Network, port_name

_NAMESPACES = ["--mount", "--uts", "--ipc", "--net", "--pid", "--cgroup"]
_ENVIRONMENT = [
    "HOME=/root",
    "LANG=C.UTF-8",
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin",
]


class Host(Console):
    def __init__(self, layout: Layout, name: str) -> None:
        self._layout = layout
        self._directory = layout.hosts / name
        if not self._directory.exists():
            raise RigError(f"the rig has no host {name}")
        self._machine = Machine.load(self._directory)
        self._network = Network(layout.network)
        self.name = name
        self.address = self._machine.address
        #: The host's link in the rig's namespace, for rules between hosts.
        self.port = port_name(IPv4Address(self.address))

    @property
    def host_key(self) -> str:
        """The key's type and value, as in known_hosts."""
        return disk.host_key(self._directory)

    @property
    def is_on(self) -> bool:
        return self._init() is not None

    def command(self, *command: str) -> list[str]:
        """The arguments that run a command in the host as root, without SSH."""
        if (init := self._init()) is None:
            raise RigError(f"{self.name} is off")
        enter = ["nsenter", f"--target={init}", *_NAMESPACES]
        return [*enter, *CONFINED, "/usr/bin/env", "-i", *_ENVIRONMENT, *command]

    def add_user(self, name: str, public_key: str, sudo: bool = True) -> None:
        # useradd's own placeholder would lock the account.
        self.run("useradd", "--create-home", "--shell=/bin/bash", "--password=*", name)
        self.write(f"/home/{name}/.ssh/authorized_keys", f"{public_key.strip()}\n", 0o600)
        self.run("chown", "--recursive", f"{name}:", f"/home/{name}/.ssh")
        if sudo:
            # sudo skips files with a dot in their name.
            path = f"/etc/sudoers.d/{name.replace('.', '_')}"
            self.write(path, f"{name} ALL=(ALL) NOPASSWD:ALL\n", 0o440)

    def power_on(self) -> None:
        """Returns once systemd has started the enabled units."""
        if self.is_on:
            raise RigError(f"{self.name} is already on")
        # A host that shut itself down has left its cgroup behind.
        self.power_off()
        result = subprocess.run(
            [sys.executable, "-m", "rigs.hosts.boot", str(self._layout.directory), self.name],
            cwd=REPOSITORY,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            start_new_session=True,
            check=False,
        )
        if result.stderr:
            raise RigError(f"{self.name} did not boot:\n{result.stderr}")
        (self._directory / "pid").write_text(output_of(result).strip())
        eventually(self.has_started, f"{self.name} to start")

    def power_off(self) -> None:
        """A power cut. The link goes first, so that no peer is told of a closed connection."""
        self._network.unplug(IPv4Address(self.address))
        cgroups.remove(self._layout.cgroup_of(self.name))
        (self._directory / "pid").unlink(missing_ok=True)

    def restart(self) -> None:
        self.power_off()
        self.power_on()

    def destroy(self) -> None:
        """Frees the name and the address."""
        self.power_off()
        if self._machine.behind_jump_host:
            self._network.reveal(IPv4Address(self.address))
        shutil.rmtree(self._directory)

    def _init(self) -> int | None:
        try:
            pid = int((self._directory / "pid").read_text())
            groups = Path(f"/proc/{pid}/cgroup").read_text()
            Path(f"/proc/{pid}/ns/mnt").stat()
        except OSError:
            return None
        # The id may have gone to another process since.
        ours = self._layout.cgroup_of(self.name)[0]
        return pid if f"/{ours.parent.name}/{ours.name}" in groups else None
