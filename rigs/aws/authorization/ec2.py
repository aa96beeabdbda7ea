"""EC2 checks an action against each resource that the call names, and each that it creates."""

import re
from contextlib import suppress

from moto.ec2.exceptions import EC2ClientError

from ..moto_fixes.placement import groups
from . import reference
from .policy import Check, Context, tag_keys
from .request import Request, passing

KINDS = {
    "ami": "image",
    "cr": "capacity-reservation",
    "eigw": "egress-only-internet-gateway",
    "eipalloc": "elastic-ip",
    "eni": "network-interface",
    "i": "instance",
    "igw": "internet-gateway",
    "key": "key-pair",
    "lt": "launch-template",
    "nat": "natgateway",
    "pg": "placement-group",
    "pl": "prefix-list",
    "rtb": "route-table",
    "sg": "security-group",
    "sgr": "security-group-rule",
    "subnet": "subnet",
    "vol": "volume",
    "vpc": "vpc",
    "vpce": "vpc-endpoint",
}
ID = re.compile(r"([a-z]+)-[0-9a-f]{8,}")
#: A rule's other side is only referred to.
UNCHECKED = re.compile(r"Tag|IpPermissions|.*\.ReferencedGroupId")


def checks(request: Request) -> list[Check]:
    kinds = reference.resource_types(request.name)
    if not kinds:
        return [Check(request.name)]
    if request.action.endswith("Tags"):
        tags = tag_keys("Request", request.tags())
        return [_on(request, request.name, each, tags) for each in _ids(request)]
    named = [each for each in _ids(request) if _kind(each) in kinds]
    found = [_on(request, request.name, each) for each in named]
    tags_by_kind = {
        kind: request.tags(name.removesuffix("ResourceType"))
        for name, kind in request.parameters.items()
        if re.fullmatch(r"TagSpecification\.\d+\.ResourceType", name)
    }
    for kind in kinds:
        if reference.REQUEST_TAG in kinds[kind]["keys"] and kind in KINDS.values():
            found += _lock(request, request.action, kind, tags_by_kind.get(kind, {}))
    # What does not exist has no tags.
    return found or [Check(request.name, request.place.arn("ec2", "*/*"))]


def launching(request: Request, template_id: str, name: str, subnets: list[str]) -> list[Check]:
    """What Auto Scaling and EKS ask, in a dry run as the caller, before they take a template."""
    ec2 = request.place.ec2
    template = ec2.launch_templates.get(template_id or ec2.launch_template_name_to_ids.get(name))
    if template is None:
        return []
    data = template.latest_version().data
    through: Context = {"ec2:LaunchTemplate": _arn(request, template.id)}
    used = [template.id, data.get("ImageId"), *data.get("SecurityGroupIds", []), *subnets[:1]]
    used += _key_pairs(request, data.get("KeyName"))
    used.append(groups(ec2).get(data.get("Placement", {}).get("GroupName"), {}).get("GroupId"))
    target = data.get("CapacityReservationSpecification", {}).get("CapacityReservationTarget", {})
    used.append(target.get("CapacityReservationId"))
    found = [_on(request, "ec2:RunInstances", each, through) for each in used if each]
    tags = {
        each["ResourceType"]: {tag["Key"]: tag["Value"] for tag in each.get("Tags", [])}
        for each in data.get("TagSpecifications", [])
    }
    for kind in "instance", "volume", "network-interface":
        found += _lock(request, "RunInstances", kind, tags.get(kind, {}), through)
    wanted = data.get("IamInstanceProfile", {}).values()
    for profile in request.place.iam.instance_profiles.values():
        if profile.arn in wanted or profile.name in wanted:
            found += [passing(role.arn, "ec2") for role in profile.roles]
    return found


def _lock(
    request: Request, action: str, kind: str, tags: dict[str, str], more: Context | None = None
) -> list[Check]:
    arn, context = request.place.arn("ec2", f"{kind}/*"), tag_keys("Request", tags)
    tagging = Check("ec2:CreateTags", arn, {**context, "ec2:CreateAction": action})
    return [Check(f"ec2:{action}", arn, {**context, **(more or {})}), *([tagging] if tags else [])]


def _ids(request: Request) -> list[str]:
    ec2 = request.place.ec2
    values = [value for name, value in request.parameters.items() if not UNCHECKED.match(name)]
    association = request.get("AssociationId")
    if association:
        for table in ec2.route_tables.values():
            if association in table._associations:
                values += [table.id, table._associations[association]]
        values += [it.allocation_id for it in ec2.addresses if it.association_id == association]
    values += _key_pairs(request, request.get("KeyName"))
    values.append(groups(ec2).get(request.get("GroupName"), {}).get("GroupId", ""))
    for vpc in ec2.vpcs.values():
        values += [vpc.id] if association in vpc._cidr_block_association_set else []
    values.append(ec2.launch_template_name_to_ids.get(request.get("LaunchTemplateName"), ""))
    return [value for value in values if _kind(value)]


def _key_pairs(request: Request, name: str | None) -> list[str]:
    return [pair.id for pair in request.place.ec2.key_pairs.values() if pair.key_name == name]


def _kind(text: str) -> str | None:
    match = ID.fullmatch(text)
    return KINDS.get(match[1]) if match else None


def _arn(request: Request, identifier: str) -> str:
    arn = request.place.arn("ec2", f"{_kind(identifier)}/{identifier}")
    return arn.replace(request.place.account, "") if _kind(identifier) == "image" else arn


def _on(request: Request, action: str, identifier: str, more: Context | None = None) -> Check:
    ec2 = request.place.ec2
    context = {**tag_keys("Resource", ec2.tags.get(identifier, {})), **(more or {})}
    finders = {"subnet": ec2.get_subnet, "route-table": ec2.get_route_table}
    with suppress(KeyError, EC2ClientError):
        context["ec2:Vpc"] = _arn(request, finders[_kind(identifier) or ""](identifier).vpc_id)
    return Check(action, _arn(request, identifier), context)
