"""Placement groups and Elastic Fabric Adapters. moto has neither."""

import uuid
from typing import Any

from moto.core.responses import ActionResult
from moto.ec2.models.instance_types import INSTANCE_TYPES
from moto.ec2.responses import EC2Response

from ..errors import AwsError, Json
from .activities import LaunchError


def install() -> None:
    EC2Response.create_placement_group = _create
    EC2Response.describe_placement_groups = _describe
    EC2Response.delete_placement_group = _delete


def groups(ec2: Any) -> dict[str, Json]:
    """By name."""
    found: dict[str, Json] = ec2.__dict__.setdefault("placement_groups", {})
    return found


def _members(ec2: Any, name: str) -> list[Any]:
    running = (each for each in ec2.all_instances() if each.state != "terminated")
    return [each for each in running if getattr(each, "placement_group", None) == name]


def template_problem(ec2: Any, data: Json, instance_type: str) -> str | None:
    name = data.get("Placement", {}).get("GroupName")
    if name and name not in groups(ec2):
        return f"The placement group '{name}' is unknown"
    interfaces = data.get("NetworkInterfaces") or []
    network = INSTANCE_TYPES[instance_type]["NetworkInfo"]
    adapters = [each for each in interfaces if each.get("InterfaceType", "").startswith("efa")]
    if len(adapters) > network.get("EfaInfo", {}).get("MaximumEfaInterfaces", 0):
        return f"{instance_type} does not have that many Elastic Fabric Adapters"
    cards = [int(each.get("NetworkCardIndex", 0)) for each in interfaces]
    if any(card >= network["MaximumNetworkCards"] for card in cards):
        return f"{instance_type} does not have that many network cards"
    if interfaces and interfaces[0].get("InterfaceType") == "efa-only":
        return "The primary network interface cannot be efa-only"
    if len(interfaces) > 1 and any(each.get("AssociatePublicIpAddress") for each in interfaces):
        return "An instance with several network interfaces gets no public address"
    return None


def check_launch(ec2: Any, name: str | None, subnet: Any) -> None:
    zones = {each.placement for each in _members(ec2, name)} if name else set()
    if zones - {subnet.availability_zone}:
        raise LaunchError(f"The placement group '{name}' is in another Availability Zone.")


def _view(ec2: Any, group: Json) -> Json:
    tags = ec2.tags.get(group["GroupId"], {})
    return {**group, "Tags": [{"Key": key, "Value": value} for key, value in tags.items()]}


def _find(ec2: Any, name: str) -> Json:
    if name not in groups(ec2):
        raise AwsError(
            400, "InvalidPlacementGroup.Unknown", f"The placement group '{name}' is unknown."
        )
    return groups(ec2)[name]


def _create(request: Any) -> Any:
    ec2, name = request.ec2_backend, request._get_param("GroupName")
    if name in groups(ec2):
        raise AwsError(
            400, "InvalidPlacementGroup.Duplicate", f"The placement group '{name}' exists."
        )
    group_id = f"pg-{uuid.uuid4().hex[:17]}"
    strategy = request._get_param("Strategy")
    groups(ec2)[name] = {
        "GroupName": name,
        "GroupId": group_id,
        "Strategy": strategy,
        "State": "available",
    }
    ec2.tags[group_id].update(request._parse_tag_specification().get("placement-group", {}))
    return ActionResult({"PlacementGroup": _view(ec2, groups(ec2)[name])})


def _describe(request: Any) -> Any:
    ec2 = request.ec2_backend
    names = request._get_param("GroupNames", []) or list(groups(ec2))
    return ActionResult({"PlacementGroups": [_view(ec2, _find(ec2, name)) for name in names]})


def _delete(request: Any) -> Any:
    ec2, name = request.ec2_backend, request._get_param("GroupName")
    group = _find(ec2, name)
    if _members(ec2, name):
        raise AwsError(
            400, "InvalidPlacementGroup.InUse", f"The placement group '{name}' is in use."
        )
    del groups(ec2)[name]
    ec2.tags.pop(group["GroupId"], None)
    return ActionResult({})
