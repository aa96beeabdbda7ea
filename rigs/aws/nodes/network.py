"""Whether an instance can reach the registry, the EC2 API and its cluster's API server."""

from ipaddress import IPv4Address, IPv4Network
from typing import Any

from moto.ec2.models.instance_types import INSTANCE_TYPES

from ..eks.model import Cluster

HTTPS = 443
ANYWHERE = "0.0.0.0/0"
REGISTRY = ("ecr.api", "ecr.dkr", "s3")


def _route_table(ec2: Any, subnet: Any) -> Any:
    tables = [table for table in ec2.route_tables.values() if table.vpc_id == subnet.vpc_id]
    own = [table for table in tables if subnet.id in table._associations.values()]
    return (own or [table for table in tables if table.main_association_id])[0]


def _default_route(ec2: Any, subnet: Any) -> Any:
    routes = _route_table(ec2, subnet)._routes.values()
    return next((route for route in routes if route.destination_cidr_block == ANYWHERE), None)


def is_public(ec2: Any, subnet: Any) -> bool:
    route = _default_route(ec2, subnet)
    gateway = route and ec2.internet_gateways.get(route.gateway_id)
    return bool(gateway and gateway.vpc and gateway.vpc.id == subnet.vpc_id)


def public_address(ec2: Any, instance: Any) -> str | None:
    """The address from which the internet sees the instance."""
    subnet = ec2.get_subnet(instance.subnet_id)
    if is_public(ec2, subnet):
        return str(instance.public_ip) if instance.public_ip else None
    return _nat_address(ec2, subnet)


def _nat_address(ec2: Any, subnet: Any) -> str | None:
    route = _default_route(ec2, subnet)
    nat = route and route.nat_gateway
    if nat and nat.state == "available" and is_public(ec2, ec2.get_subnet(nat.subnet_id)):
        allocations = {address.get("allocationId") for address in nat.address_set}
        return next(
            (str(a.public_ip) for a in ec2.addresses if a.allocation_id in allocations), None
        )
    return None


def _has_endpoint(ec2: Any, subnet: Any, groups: set[str], service: str) -> bool:
    """Whether something in the subnet and the groups reaches the service by its usual name."""
    for endpoint in ec2.vpc_end_points.values():
        is_here = endpoint.vpc_id == subnet.vpc_id and endpoint.state != "deleted"
        if not is_here or not endpoint.service_name.endswith(f".{ec2.region_name}.{service}"):
            continue
        if endpoint.vpc_endpoint_type != "Interface":
            return _route_table(ec2, subnet).id in endpoint.route_table_ids
        guards = filter(None, map(ec2.get_security_group_from_id, endpoint.security_group_ids))
        rules = [rule for group in guards for rule in group.ingress_rules]
        return bool(endpoint.private_dns_enabled) and _admits_https(
            rules, subnet.cidr_block, groups
        )
    return False


def reaches(ec2: Any, instance: Any, service: str) -> bool:
    subnet, groups = ec2.get_subnet(instance.subnet_id), {g.id for g in instance.security_groups}
    return bool(public_address(ec2, instance)) or _has_endpoint(ec2, subnet, groups, service)


def calls_out(ec2: Any, instance: Any, services: tuple[str, ...]) -> bool:
    egress = [rule for group in instance.security_groups for rule in group.egress_rules]
    target = ANYWHERE if public_address(ec2, instance) else ec2.get_vpc(instance.vpc_id).cidr_block
    return _admits_https(egress, target, set()) and all(
        reaches(ec2, instance, it) for it in services
    )


def hidden_node_problem(cluster: Cluster, subnet_id: str) -> str | None:
    """For a node of Fargate, which is in the security group that EKS creates."""
    ec2, config = cluster.place.ec2, cluster.vpc_config
    subnet, groups = ec2.get_subnet(subnet_id), {config["clusterSecurityGroupId"]}
    if _nat_address(ec2, subnet):
        return None
    if not all(_has_endpoint(ec2, subnet, groups, service) for service in REGISTRY):
        return f"{subnet_id} has no egress: no NAT or endpoints"
    return None if config["endpointPrivateAccess"] else "the private endpoint is off"


def _ipv6_problem(ec2: Any, instance: Any, egress: list[Any]) -> str | None:
    subnet = ec2.get_subnet(instance.subnet_id)
    if not subnet.assign_ipv6_address_on_creation:
        return "the subnet gives the instance no IPv6 address"
    if INSTANCE_TYPES[instance.instance_type].get("Hypervisor") == "xen":
        return "IPv6 needs a Nitro instance type"
    routes = _route_table(ec2, subnet)._routes.values()
    if _default_route(ec2, subnet) and not (
        any(route.destination_ipv6_cidr_block == "::/0" for route in routes)
        and any(rule.cidr_ipv6 == "::/0" for rule in egress)
    ):
        return "the instance has egress for IPv4, and none for IPv6"
    return None


def _admits_https(rules: list[Any], peer_cidr: str, peer_groups: set[str]) -> bool:
    return any(
        rule.source_group.get("GroupId") in peer_groups
        or (rule.cidr_ipv4 and IPv4Network(peer_cidr).subnet_of(IPv4Network(rule.cidr_ipv4)))
        for rule in rules
        if rule.ip_protocol == "-1"
        or (rule.ip_protocol == "tcp" and rule.from_port <= HTTPS <= rule.to_port)
    )


def _acl_lets_https_out(ec2: Any, subnet_id: str) -> bool:
    """Only the rules for 0.0.0.0/0 count."""
    entries = [
        entry
        for acl in ec2.network_acls.values()
        if any(each.subnet_id == subnet_id for each in acl.associations)
        for entry in acl.network_acl_entries
        if str(entry.egress).lower() == "true" and entry.cidr_block == ANYWHERE
        if str(entry.protocol) == "-1"
        or (
            str(entry.protocol) == "6"
            and int(entry.port_range_from) <= HTTPS <= int(entry.port_range_to)
        )
    ]
    first = min(entries, key=lambda entry: int(entry.rule_number), default=None)
    return first is None or first.rule_action == "allow"


def problem(cluster: Cluster, instance: Any) -> str | None:
    ec2 = cluster.place.ec2
    config = cluster.vpc_config
    if instance.vpc_id != config["vpcId"]:
        return "the instance is not in the cluster's VPC"
    vpc = ec2.get_vpc(instance.vpc_id)
    if not (vpc.enable_dns_support and vpc.enable_dns_hostnames):
        return "the VPC lacks DNS support or DNS host names"

    egress = [rule for group in instance.security_groups for rule in group.egress_rules]
    address = public_address(ec2, instance)
    if not all(reaches(ec2, instance, service) for service in ("ec2", *REGISTRY)):
        return "the instance has no egress: no public address and gateway, NAT or endpoints"
    if not _admits_https(egress, ANYWHERE if address else vpc.cidr_block, set()):
        return "no security group lets the instance out on port 443"
    if not _acl_lets_https_out(ec2, instance.subnet_id):
        return "the subnet's network ACL denies port 443"
    if cluster.is_ipv6 and (found := _ipv6_problem(ec2, instance, egress)):
        return found

    if not config["endpointPrivateAccess"]:
        allowed = map(IPv4Network, config["publicAccessCidrs"])
        if address is None or not any(IPv4Address(address) in cidr for cidr in allowed):
            return "the private endpoint is off, and the allow-list does not admit the instance"
        return None
    return private_endpoint_problem(cluster, instance)


def private_endpoint_problem(cluster: Cluster, instance: Any) -> str | None:
    ec2, config = cluster.place.ec2, cluster.vpc_config
    if not config["endpointPrivateAccess"] or instance.vpc_id != config["vpcId"]:
        return "the instance's VPC has no private endpoint"
    vpc = ec2.get_vpc(instance.vpc_id)
    egress = [rule for group in instance.security_groups for rule in group.egress_rules]
    plane_ids = {config["clusterSecurityGroupId"], *config["securityGroupIds"]}
    plane_groups = filter(None, map(ec2.get_security_group_from_id, plane_ids))
    ingress = [rule for group in plane_groups for rule in group.ingress_rules]
    own_ids = {group.id for group in instance.security_groups}
    if not _admits_https(ingress, instance.private_ip, own_ids):
        return "no security group of the control plane admits the instance on port 443"
    if not _admits_https(egress, vpc.cidr_block, plane_ids):
        return "no security group lets the instance reach the control plane on port 443"
    return None
