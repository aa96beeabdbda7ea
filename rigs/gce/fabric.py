"""The VPC's data path: the hosts rig's router, with firewall, public addresses and balancers."""

from collections.abc import Iterable, Iterator
from ipaddress import IPv4Network

from rigs.hosts.network import MIRROR_ADDRESS, bridge_name

from .calls import Json
from .compute import facts
from .world import World

#: Like the operator's and the mirror's, a CIDR that is reserved for documentation.
PUBLIC_CIDR = IPv4Network("192.0.2.0/24")
#: The source address of programs that run in the rig.
OPERATOR = "203.0.113.10"
#: In the CIDRs that Google's health checks come from. It exists only in the rig's namespace.
PROBER = "35.191.0.1"
#: What `metadata.google.internal` stands for in the machines.
METADATA_SERVER = "203.0.113.254"

PROTOCOLS = {"icmp": 1, "ipip": 4, "tcp": 6, "udp": 17, "esp": 50, "ah": 51, "sctp": 132}

_RULESET = """
table ip vpc
delete table ip vpc
table ip vpc {{
  chain firewall {{
    {firewall}
    drop
  }}
  chain internal_addresses {{
    type nat hook prerouting priority -100
    {internal_addresses}
  }}
  chain public_addresses {{
    type nat hook output priority -100
    {public_addresses}
  }}
  chain between_machines {{
    type filter hook forward priority 0
    ct state established,related accept
    {own_sources}
    drop
  }}
  chain from_outside {{
    type filter hook output priority 0
    ct state established,related accept
    ip daddr {{ 127.0.0.0/8, {mirror} }} accept
    ct status dnat goto firewall
    ip saddr {prober} goto firewall
    reject
  }}
  chain to_outside {{
    type filter hook input priority 0
    iif lo accept
    ct state established,related accept
    ip daddr {metadata_server} tcp dport 80 accept
    {ways_out}
    drop
  }}
}}
"""


def prepare(world: World) -> None:
    for address in (OPERATOR, PROBER, METADATA_SERVER):
        world.hosts.run("ip", "address", "add", f"{address}/32", "dev", "lo")
    world.hosts.run("ip", "route", "add", str(PUBLIC_CIDR), "dev", "lo", "src", OPERATOR)
    # Machines of one subnet talk through the router too, which must not send them ICMP redirects.
    keys = [f"net.ipv4.conf.{each}.send_redirects=0" for each in ("all", "default")]
    world.hosts.run("sysctl", *keys)
    sync(world)


def add_subnet(world: World, subnet: Json) -> None:
    world.hosts.add_subnet(subnet["ipCidrRange"], int(world.get(subnet["network"])["mtu"]))


def remove_subnet(world: World, subnet: Json) -> None:
    world.hosts.run("ip", "link", "delete", bridge_name(IPv4Network(subnet["ipCidrRange"])))


def sync(world: World) -> None:
    instances = world.all("instances")
    public = [
        f"ip daddr {address} dnat to {facts.address_of(each)}"
        for each in instances
        if (address := facts.public_address_of(each))
    ]
    parts = {
        "firewall": _firewall(world),
        "internal_addresses": _balancers(world, "INTERNAL"),
        "public_addresses": [*public, *_balancers(world, "EXTERNAL")],
        # A VPC drops a packet whose source is not a machine's own, such as a pod's.
        "own_sources": [f"ip saddr {facts.address_of(each)} goto firewall" for each in instances],
        "ways_out": [
            f"ip saddr {facts.address_of(each)} ip daddr {MIRROR_ADDRESS} accept"
            for each in instances
            if facts.has_egress(world, each)
        ],
    }
    lines = {name: "\n    ".join(rules) for name, rules in parts.items()}
    ruleset = _RULESET.format(
        mirror=MIRROR_ADDRESS, prober=PROBER, metadata_server=METADATA_SERVER, **lines
    )
    if ruleset != world.ruleset:
        world.hosts.run("nft", "--file", "-", stdin=ruleset)
        world.ruleset = ruleset


def _firewall(world: World) -> Iterator[str]:
    for rule in world.all("firewalls"):
        members = [
            (facts.account_of(each), facts.address_of(each))
            for each in world.all("instances")
            if facts.interface_of(each)["network"] == rule["network"]
        ]
        senders, receivers = rule.get("sourceServiceAccounts"), rule.get("targetServiceAccounts")
        sources = [address for account, address in members if account in (senders or [])]
        sources += [str(IPv4Network(each, strict=False)) for each in rule.get("sourceRanges", [])]
        targets = [address for account, address in members if account in (receivers or [account])]
        for source in sources if targets else []:
            for allowed in rule["allowed"]:
                yield f"ip saddr {source} ip daddr {_set(targets)} {_traffic(allowed)} accept"


def _traffic(allowed: Json) -> str:
    protocol = allowed["IPProtocol"]
    if allowed.get("ports"):
        return f"{protocol} dport {_set(allowed['ports'])}"
    return "" if protocol == "all" else f"ip protocol {PROTOCOLS.get(protocol, protocol)}"


def _balancers(world: World, scheme: str) -> Iterator[str]:
    for rule in world.all("forwardingRules"):
        service = world.get(rule["backendService"])
        everyone = [facts.address_of(each) for each in facts.backends(world, service)]
        # With no healthy backend, Google tries them all.
        chosen = [each for each in everyone if each in service.get("_healthy", [])] or everyone
        if chosen and rule["loadBalancingScheme"] == scheme:
            choices = _set(f"{number}: {address}" for number, address in enumerate(chosen))
            match = f"ip daddr {rule['IPAddress']} tcp dport {_set(rule['ports'])}"
            yield f"{match} dnat to numgen random mod {len(chosen)} map {choices}"


def _set(elements: Iterable[str]) -> str:
    return f"{{ {', '.join(elements)} }}"
