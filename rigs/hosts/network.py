"""The rig's network namespace: a bridge for each subnet, routed to each other and to no more."""

import json
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from pathlib import Path

from .commands import RigError, run

DEFAULT_SUBNET = "192.168.10.0/24"

#: From a CIDR that is reserved for documentation, so it is in no test's subnet.
MIRROR_ADDRESS = "198.51.100.1"


def bridge_name(subnet: IPv4Network) -> str:
    return f"br-{subnet.network_address.packed.hex()}"


def port_name(address: IPv4Address) -> str:
    return f"port-{address.packed.hex()}"


def hardware_address(address: IPv4Address) -> str:
    """The same after a restart, so that the neighbours' ARP entries stay right."""
    return f"02:00:{address.packed.hex(':')}"


def gateway(subnet: IPv4Network) -> IPv4Address:
    return subnet[1]


class Network:
    def __init__(self, namespace: Path) -> None:
        self._namespace = namespace

    def add_subnet(self, subnet: IPv4Network, mtu: int) -> None:
        if clash := [each for each in self._subnets() if each.overlaps(subnet)]:
            raise RigError(f"{subnet} overlaps the rig's subnet {clash[0]}")
        bridge, address = bridge_name(subnet), gateway(subnet)
        # Without snooping, VRRP's multicast reaches every port.
        self._ip(
            f"link add {bridge} address {hardware_address(address)} type bridge mcast_snooping 0",
            f"address add {address}/{subnet.prefixlen} dev {bridge}",
            f"link set {bridge} mtu {mtu} up",
        )

    def interface(self, address: IPv4Address) -> tuple[IPv4Interface, int]:
        """The address with its subnet's prefix, and the subnet's MTU."""
        for subnet, mtu in self._subnets().items():
            if address in subnet:
                return IPv4Interface((address, subnet.prefixlen)), mtu
        raise RigError(f"{address} is in none of the rig's subnets; call add_subnet first")

    def plug_in(self, interface: IPv4Interface, mtu: int, pid: int) -> None:
        """Gives the network namespace of that process an eth0."""
        port = port_name(interface.ip)
        peer = f"eth0 address {hardware_address(interface.ip)} mtu {mtu} netns {pid}"
        self._ip(
            f"link add {port} mtu {mtu} type veth peer name {peer}",
            f"link set {port} master {bridge_name(interface.network)} up",
        )

    def add_tap(self, address: IPv4Address) -> None:
        """A link for a virtual machine."""
        interface, mtu = self.interface(address)
        self._ip(
            f"tuntap add {port_name(address)} mode tap",
            f"link set {port_name(address)} mtu {mtu} master {bridge_name(interface.network)} up",
        )

    def unplug(self, address: IPv4Address) -> None:
        # The link is already gone if the host has shut itself down.
        with suppress(RigError):
            self._ip(f"link delete {port_name(address)}")

    def hide(self, address: IPv4Address) -> None:
        """Only hosts and the mirror can then speak TCP to the address."""
        self._ip(f"rule add {_hiding_rule(address)}")

    def reveal(self, address: IPv4Address) -> None:
        self._ip(f"rule delete {_hiding_rule(address)}")

    def prepare(self) -> None:
        self._ip(
            "link set lo up",
            f"address add {MIRROR_ADDRESS}/32 dev lo",
            f"rule add priority 1 from {MIRROR_ADDRESS} lookup main",
        )
        self._run("sysctl", "net.ipv4.ip_forward=1", "net.ipv4.conf.all.rp_filter=0")
        # Every attempt to leave is then refused at once, and none has to time out.
        self._run("sysctl", "net.ipv4.icmp_ratemask=0")

    def _subnets(self) -> dict[IPv4Network, int]:
        links = json.loads(self._run("ip", "-json", "address", "show", "type", "bridge"))
        return {
            IPv4Network((address["local"], address["prefixlen"]), strict=False): link["mtu"]
            for link in links
            for address in link.get("addr_info", [])
            if address["family"] == "inet"
        }

    def _ip(self, *commands: str) -> None:
        self._run("ip", "-batch", "-", stdin="\n".join(commands))

    def _run(self, *command: str, stdin: str = "") -> str:
        return run("nsenter", f"--net={self._namespace}", *command, stdin=stdin)


def _hiding_rule(address: IPv4Address) -> str:
    return f"priority 2 iif lo to {address} ipproto tcp unreachable"
