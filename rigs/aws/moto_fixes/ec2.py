"""Zones, subnets, launch templates, security group rules and NAT gateways."""

from collections.abc import Callable
from typing import Any

from moto.core.types import Base64EncodedString
from moto.ec2.exceptions import InvalidAvailabilityZoneError
from moto.ec2.models.availability_zones_and_regions import RegionsAndZonesBackend, Zone
from moto.ec2.models.elastic_network_interfaces import NetworkInterface
from moto.ec2.models.instances import Instance
from moto.ec2.models.launch_templates import LaunchTemplate
from moto.ec2.models.nat_gateways import NatGateway
from moto.ec2.models.security_groups import SecurityGroupBackend, SecurityGroupRule
from moto.ec2.models.subnets import Subnet, SubnetBackend
from moto.ec2.responses.instances import InstanceResponse
from moto.ec2.responses.subnets import Subnets

from ..errors import Json
from .patching import Function, around

ROOT_VOLUME_GIB = 8


def install(before_termination: Callable[[Any], None]) -> None:
    RegionsAndZonesBackend.zones["cn-north-1"].append(Zone("cn-north-1d", "cn-north-1", "cnn1-az4"))
    # The provider reads a gateway's subnet and address only in this mode.
    NatGateway.availability_mode = "zonal"
    # moto reports no type unless the request had one.
    NatGateway.connectivity_type = property(
        lambda gateway: gateway.requested_type or "public",
        lambda gateway, value: setattr(gateway, "requested_type", value),
    )
    # moto copies a template's tags once, at creation.
    LaunchTemplate.tags = property(lambda template: template.get_tags(), lambda *_: None)
    # moto loses the description of a rule that refers to a group.
    SecurityGroupRule.description = property(
        lambda rule: rule.ip_range.get("Description") or rule.source_group.get("Description")
    )
    around(SecurityGroupRule, "__init__")(_create_rule)
    around(SubnetBackend, "create_subnet")(_create_subnet)
    # moto nests the state of a subnet's IPv6 CIDR once too often.
    Subnet.ipv6_cidr_block_association_set = property(
        lambda subnet: list(subnet.ipv6_cidr_block_associations.values())
    )
    around(Subnet, "get_filter_value")(_filter_subnet)
    around(Subnets, "modify_subnet_attribute")(_modify_subnet)
    around(LaunchTemplate, "create_version")(_create_template_version)
    around(SecurityGroupBackend, "modify_security_group_rules")(_modify_rules)
    around(InstanceResponse, "_parse_block_device_mapping")(_parse_disks)

    # The provider takes an empty association for a public address.
    association = vars(NetworkInterface)["association"].fget
    NetworkInterface.association = property(lambda interface: association(interface) or None)

    # moto gives the groups of a first interface only to that interface.
    @around(Instance, "__init__")
    def launch(original: Function, instance: Any, *args: Any, **kwargs: Any) -> None:
        original(instance, *args, **kwargs)
        if kwargs.get("nics") and not instance.security_groups:
            ids = kwargs["nics"][0].get("Groups") or []
            instance.security_groups = [*map(instance.ec2_backend.get_security_group_from_id, ids)]

    @around(Instance, "terminate")
    def announce(original: Function, instance: Any) -> Any:
        if instance.state != "terminated":
            before_termination(instance)
        return original(instance)


def _parse_disks(original: Function, handler: Any) -> Any:
    """EC2 gives a root volume its AMI's size by default, where moto requires one."""
    image = handler.ec2_backend.amis.get(handler._get_param("ImageId"))
    for disk in handler._get_param("BlockDeviceMappings", []):
        if image and disk.get("DeviceName") == image.root_device_name and "Ebs" in disk:
            disk["Ebs"].setdefault("VolumeSize", ROOT_VOLUME_GIB)
    return original(handler)


def _create_subnet(
    original: Function,
    ec2: Any,
    vpc_id: str,
    cidr_block: str,
    ipv6_cidr_block: str | None = None,
    availability_zone: str | None = None,
    availability_zone_id: str | None = None,
    **kwargs: Any,
) -> Any:
    """moto takes a zone of any region, and turns a zone's first subnet into a public default."""
    zones = ec2.describe_availability_zones()
    wanted = availability_zone or availability_zone_id or zones[0].name
    zone = next((zone for zone in zones if wanted in (zone.name, zone.zone_id)), None)
    if zone is None:
        raise InvalidAvailabilityZoneError(wanted, ", ".join(zone.name for zone in zones))
    subnet = original(ec2, vpc_id, cidr_block, ipv6_cidr_block, zone.name, **kwargs)
    if not ec2.get_vpc(vpc_id).is_default:
        subnet.default_for_az = subnet.map_public_ip_on_launch = False
    return subnet


def _filter_subnet(original: Function, subnet: Any, name: str, *more: Any) -> Any:
    if name == "ipv6-cidr-block-association.association-id":
        return list(subnet.ipv6_cidr_block_associations)
    return original(subnet, name, *more)


def _modify_subnet(original: Function, request: Any) -> Any:
    """moto ignores the type of host names."""
    if kind := request._get_param("PrivateDnsHostnameTypeOnLaunch"):
        subnet = request.ec2_backend.get_subnet(request._get_param("SubnetId"))
        subnet.private_dns_name_options_on_launch["HostnameType"] = kind
    return original(request)


def _create_template_version(original: Function, template: Any, data: Json, note: str) -> Any:
    """moto mixes the template's own tags into its data, and types user data only in version 1."""
    if specifications := data.get("TagSpecifications"):
        kept = [tags for tags in specifications if tags["ResourceType"] != "launch-template"]
        data["TagSpecifications"] = kept
    if isinstance(data.get("UserData"), str):
        data["UserData"] = Base64EncodedString(data["UserData"])
    return original(template, data, note)


def _create_rule(
    original: Function,
    rule: Any,
    ec2: Any,
    protocol: str,
    group_id: str,
    from_port: Any,
    to_port: Any,
    *args: Any,
    **kwargs: Any,
) -> None:
    """moto demands ports of a protocol that has none, such as IP-in-IP."""
    if str(protocol).isdigit() and int(protocol) not in (1, 6, 17, 58):
        from_port = to_port = -1
    original(rule, ec2, protocol, group_id, from_port, to_port, *args, **kwargs)


def _modify_rules(original: Function, ec2: Any, group_id: str, rules: dict[str, Json]) -> None:
    """moto demands ports of a rule for all protocols, and ignores another referenced group."""
    for rule in rules.values():
        if rule.get("IpProtocol") == "-1":
            rule.update(FromPort=-1, ToPort=-1)
    original(ec2, group_id, rules)
    for rule_id, rule in rules.items():
        if peer := rule.get("ReferencedGroupId"):
            stored = ec2.get_security_group_from_id(group_id).get_rule(rule_id)
            name = ec2.get_security_group_from_id(peer).name
            stored.source_group = stored.source_group | {"GroupId": peer, "GroupName": name}
