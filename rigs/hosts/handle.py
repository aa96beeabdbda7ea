"""Starts a rig and boots hosts in it, for tests."""

import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from typing import Any, Literal, Self

from rigs.paths import REPOSITORY

from . import clients, disk, kernel, mirror
from .build.cache import Cache
from .build.docker import docker_repository
from .build.expired import expired_mirror
from .build.kubernetes import release
from .build.layers import shared_layers
from .build.packages import containerd_2, debian_packages
from .build.system import system
from .build.virtual_system import DEBIAN, virtual_system
from .cleanup import clean_up
from .commands import RigError
from .host import Host
from .launcher import Launcher
from .layout import Layout
from .machine import Machine
from .network import DEFAULT_SUBNET, Network
from .support import unsupported_reason
from .virtual import VirtualHost

KUBERNETES = "1.34.3"
PREVIOUS_KUBERNETES = "1.33.4"
USER = "ops"

#: Lower addresses are left to tests that choose their own.
_FIRST_FREE_ADDRESS = 100


class Rig(Launcher):
    #: For the `server` of containerd's hosts.toml. It answers for every registry.
    registry_url = mirror.URL
    #: Replaces the upstream package host: the repositories are at /core:/stable:/v1.NN/deb/.
    packages_url = mirror.URL

    def __init__(self, directory: Path, kubernetes: Sequence[str] = (KUBERNETES,)) -> None:
        self.directory = directory.resolve()
        self._versions = kubernetes
        self._lock = threading.RLock()
        self._handed_out: set[IPv4Address] = set()

    def __enter__(self) -> Self:
        if reason := unsupported_reason():
            raise RigError(reason)
        self._layout = Layout.choose(self.directory)
        self._network = Network(self._layout.network)
        self._mirror = mirror.Mirror(self._layout.mirror)
        self.home = self._layout.home
        self.private_key = clients.private_key(self._layout)
        self.known_hosts = clients.known_hosts(self._layout)
        with ExitStack() as stack:
            self._cache = Cache()
            stack.callback(self._cache.close)
            self._namespace = stack.enter_context(_supervisor(self._layout))
            clients.prepare(self._layout)
            self.public_key = self.private_key.with_suffix(".pub").read_text().strip()
            self.add_subnet(DEFAULT_SUBNET)
            for version in self._versions:
                self.publish_kubernetes(version)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def boot(
        self,
        name: str,
        address: str | None = None,
        *,
        debian: int = 13,
        containerd: Literal[1, 2] = 1,
        user: str | None = USER,
        sudo: bool = True,
        known: bool = True,
        behind_jump_host: bool = False,
        hostname: str | None = None,
        os_release: str | None = None,
        cpus: int | None = None,
        memory_mib: int | None = None,
        memory_cgroup: bool = True,
        default_route: bool = True,
    ) -> Host:
        """Returns once the host takes SSH connections. It may be called from several threads."""
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise RigError(f"{name!r} cannot be the name of a host")
        image = system(self._cache, debian)
        sources = [debian_packages(self._cache, debian)]
        if containerd == 2:
            sources.append(containerd_2(self._cache))
        repositories = [self._publish_debian(each) for each in sources]
        files = {"/etc/os-release": os_release} if os_release else {}
        directory = self._layout.hosts / name
        with self._lock:
            address = address or self.free_address()
            self._check_vacancy(name, address)
            directory.mkdir(parents=True)
            machine = Machine(
                str(image),
                address,
                behind_jump_host,
                cpus,
                memory_mib,
                memory_cgroup,
                default_route,
            )
            machine.save(directory)
            disk.create(directory, hostname or name, repositories, files)
            host = self.host(name)
            if known:
                clients.trust(self._layout, address, host.host_key)
        if behind_jump_host:
            self._network.hide(IPv4Address(address))
        host.power_on()
        if user:
            host.add_user(user, self.public_key, sudo)
        return host

    def boot_virtual(self, name: str, share: Path | None = None) -> VirtualHost:
        """A virtual machine, which can mount `share` read-only, by 9p and with the tag `share`."""
        image = virtual_system(self._cache, USER)
        repository = self._publish_debian(debian_packages(self._cache, DEBIAN))
        host = VirtualHost(self._layout, name, f"{USER}@{self.free_address()}", image, share)
        host.create([repository], self.public_key)
        with self._lock:
            clients.trust(self._layout, host.address, host.host_key)
            self._stack.callback(host.power_off)
        host.power_on()
        return host

    def _publish_debian(self, repository: Path) -> str:
        return self._mirror.publish_directory(f"debian/{repository.parent.name}", repository)

    def boot_all(self, names: Sequence[str] | Mapping[str, str], **options: Any) -> list[Host]:
        """Boots hosts in parallel, with the options of `boot`. A mapping gives their addresses."""
        addresses = names if isinstance(names, Mapping) else {n: self.free_address() for n in names}
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda n: self.boot(n, addresses[n], **options), addresses))

    def _check_vacancy(self, name: str, address: str) -> None:
        self._network.interface(IPv4Address(address))
        for host in self.hosts():
            if name == host.name or address == host.address:
                raise RigError(f"the rig already has {host.name} at {host.address}")

    def host(self, name: str) -> Host:
        return Host(self._layout, name)

    def hosts(self) -> list[Host]:
        with self._lock:
            return [self.host(directory.name) for directory in sorted(self._layout.hosts.glob("*"))]

    def add_subnet(self, subnet: str, mtu: int = 1500) -> None:
        """Its first address is the gateway, which routes to the other subnets and the mirror."""
        with self._lock:
            self._network.add_subnet(IPv4Network(subnet), mtu)

    def free_address(self, subnet: str = DEFAULT_SUBNET) -> str:
        """Never the same one twice, so it can be a virtual IP."""
        with self._lock:
            taken = self._handed_out | {IPv4Address(host.address) for host in self.hosts()}
            addresses = list(IPv4Network(subnet).hosts())
            for address in addresses[_FIRST_FREE_ADDRESS - 1 :]:
                if address not in taken:
                    self._handed_out.add(address)
                    return str(address)
        raise RigError(f"{subnet} has no free address")

    def publish_kubernetes(self, version: str) -> str:
        """Serves the version's images, and returns the URL of its apt repository."""
        built = release(self._cache, version)
        self._mirror.publish_images(shared_layers(self._cache) / "registry")
        self._mirror.publish_images(built / "registry")
        minor = version.rpartition(".")[0]
        return self._mirror.publish_directory(f"core:/stable:/v{minor}/deb", built / "deb")

    def publish_expired(self, *versions: str) -> str:
        """A package mirror on which only a later minor has a renewed copy of the expired key."""
        built = {int(each.split(".")[1]): release(self._cache, each) / "deb" for each in versions}
        return self._mirror.publish_directory("expired", expired_mirror(self._cache, built))

    def publish_docker(self) -> str:
        """What `mirrors.containerd` takes: a repository whose containerd.io is containerd 2."""
        return self._mirror.publish_directory("docker", docker_repository(self._cache))

    def publish_files(self, path: str, directory: Path) -> str:
        """Serves the directory where it lies, and returns its URL, which ends in `path`."""
        return self._mirror.publish_directory(f"files/{path}", directory.resolve(strict=True))

    def environment(self) -> dict[str, str]:
        """A whole environment for a child process. Start the child with `command`."""
        return clients.environment(self._layout)

    def command(self, *command: str | Path) -> list[str]:
        """The arguments that run a program in the rig's network, with the rig's ~/.ssh."""
        return [str(each) for each in (self._layout.enter, *command)]

    @contextmanager
    def inside(self) -> Iterator[None]:
        """Sockets, threads and processes that this thread creates meanwhile are in the network."""
        with Path("/proc/thread-self/ns/net").open("rb") as outside:
            kernel.join_network(self._namespace)
            try:
                yield
            finally:
                kernel.join_network(outside.fileno())


@contextmanager
def _supervisor(layout: Layout) -> Iterator[int]:
    """Gives a descriptor of the rig's network namespace."""
    try:
        layout.running.mkdir(parents=True)
    except FileExistsError:
        raise RigError(f"{layout.running} exists: another rig uses this directory") from None
    layout.save()
    log = layout.directory / "rig.log"
    with log.open("w") as errors:
        process = subprocess.Popen(
            [sys.executable, "-m", "rigs.hosts.supervisor", str(layout.directory)],
            cwd=REPOSITORY,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            # A signal to the caller's whole group must not kill the one process that cleans up.
            start_new_session=True,
        )
    assert process.stdout
    with ExitStack() as stack:
        network = None
        try:
            if not process.stdout.readline():
                raise RigError(f"the rig did not start:\n{log.read_text()}")
            namespace = stack.enter_context(layout.network.open("rb")).fileno()
            network = os.fstat(namespace)
            yield namespace
        finally:
            process.communicate()
            if process.returncode != 0:
                clean_up(layout, network, except_pids={os.getpid()})
