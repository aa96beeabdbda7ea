"""How an Auto Scaling group launches and removes instances.

moto puts them all in one subnet and ignores most of the launch template.
"""

import math
from collections import Counter
from functools import cache
from typing import Any

from moto.autoscaling.exceptions import ValidationError
from moto.autoscaling.models import InstanceState
from moto.ec2.models.instance_types import INSTANCE_TYPE_OFFERINGS

from ..errors import Json
from ..images import architectures
from ..place import Place
from . import activities, placement


def resize(group: Any, desired: int | None) -> None:
    desired = group.min_size if desired is None else desired
    if desired:
        _check_template(group)
    group.desired_capacity = desired
    launch(group, desired - len(group.active_instances()), group.get_propagated_tags())
    for state in surplus(group, desired):
        group.instance_states.remove(state)
        deregister(group, state.instance_id)
        group.ec2_backend.terminate_instances([state.instance_id])


def deregister(group: Any, instance_id: str) -> None:
    target_groups = group.autoscaling_backend.elbv2_backend.target_groups
    for arn in set(group.target_group_arns).intersection(target_groups):
        target_groups[arn].deregister_terminated_instances([instance_id])


def launch(group: Any, count: int, tags: dict[str, str]) -> None:
    is_suspended = any(each["ProcessName"] == "Launch" for each in group.suspended_processes)
    for _ in range(0 if is_suspended else count):
        try:
            instance = _run_instance(group, tags)
        except activities.LaunchError as error:
            activities.record(group, error)
            break
        activities.record(group)
        protected = group.new_instances_protected_from_scale_in
        group.instance_states.append(
            InstanceState(instance, protected_from_scale_in=protected, autoscaling_group=group)
        )
    # moto does not register the replacement of a terminated instance in the target groups.
    if group.name in group.autoscaling_backend.autoscaling_groups:
        group.autoscaling_backend.update_attached_target_groups(group.name)


def _template_version(group: Any) -> Any:
    return group.ec2_launch_template.get_version(group.launch_template_version)


def _instance_types(group: Any) -> list[str]:
    overrides = (group.mixed_instances_policy or {}).get("LaunchTemplate", {}).get("Overrides", [])
    types = [override["InstanceType"] for override in overrides]
    return types or [_template_version(group).instance_type]


def security_group_ids(data: Json) -> list[str]:
    interfaces = data.get("NetworkInterfaces") or []
    on_interfaces = [group for interface in interfaces for group in interface.get("Groups", [])]
    return [*data.get("SecurityGroupIds", []), *on_interfaces]


def template_problem(ec2: Any, data: Json, instance_types: list[str]) -> str | None:
    """Why EC2 would refuse to launch from a template's data."""
    if data.get("ImageId") not in ec2.amis:
        return f"The image {data.get('ImageId')} does not exist"
    if data.get("KeyName") and data["KeyName"] not in ec2.key_pairs:
        return f"The key pair {data['KeyName']} does not exist"
    if data.get("NetworkInterfaces") and data.get("SecurityGroupIds"):
        return "With a network interface, the security groups must be a part of it"
    for group_id in security_group_ids(data):
        if ec2.get_security_group_from_id(group_id) is None:
            return f"The security group {group_id} does not exist"
    for instance_type in instance_types:
        if not architectures(instance_type):
            return f"The instance type '{instance_type}' does not exist"
        offered = _offered_types(ec2.region_name)
        if offered and instance_type not in offered:
            return f"The instance type '{instance_type}' is not offered in {ec2.region_name}"
        if problem := placement.template_problem(ec2, data, instance_type):
            return problem
    return None


@cache
def _offered_types(region: str) -> set[str]:
    """Empty for a region whose offerings moto has not recorded."""
    return {each["InstanceType"] for each in INSTANCE_TYPE_OFFERINGS["region"].get(region, [])}


def _check_template(group: Any) -> None:
    if group.ec2_launch_template is None:
        raise ValidationError("New accounts cannot use launch configurations")
    data = _template_version(group).data
    # The rig gives every group of EKS's such a policy, also one for a Capacity Block.
    is_mixed = group.mixed_instances_policy and not group.name.startswith("eks-")
    if is_mixed and data.get("InstanceMarketOptions"):
        raise ValidationError("A mixed instances policy cannot use a template with market options")
    if problem := template_problem(group.ec2_backend, data, _instance_types(group)):
        raise ValidationError(f"You must use a valid fully-formed launch template. {problem}")


def _next_is_spot(group: Any, data: Json) -> bool:
    if not group.mixed_instances_policy:
        return bool(data.get("InstanceMarketOptions", {}).get("MarketType") == "spot")
    shares = group.mixed_instances_policy.get("InstancesDistribution", {})
    base = int(shares.get("OnDemandBaseCapacity", 0))
    above_base = max(len(group.instance_states) + 1 - base, 0)
    percent = int(shares.get("OnDemandPercentageAboveBaseCapacity", 100))
    on_demand = sum(state.instance.lifecycle != "spot" for state in group.instance_states)
    return bool(on_demand >= base + math.ceil(above_base * percent / 100))


def _run_instance(group: Any, tags: dict[str, str]) -> Any:
    ec2 = group.ec2_backend
    version = _template_version(group)
    data = version.data
    in_zone = Counter(state.availability_zone for state in group.instance_states)
    subnets = map(ec2.get_subnet, group.vpc_zone_identifier.split(","))
    subnet = min(subnets, key=lambda subnet: in_zone[subnet.availability_zone])
    interface = (data.get("NetworkInterfaces") or [{}])[0]
    public = interface.get("AssociatePublicIpAddress", subnet.map_public_ip_on_launch)
    default_group = ec2.get_security_group_by_name_or_id("default", subnet.vpc_id)
    spot = _next_is_spot(group, data)
    # On-demand capacity follows the order of the list; Spot takes whatever is free.
    types = _instance_types(group)
    instance_type = types[len(group.instance_states) % len(types) if spot else 0]
    activities.check_launch(subnet, instance_type)
    placement_group = data.get("Placement", {}).get("GroupName")
    placement.check_launch(ec2, placement_group, subnet)
    disks = [
        {**disk, "Ebs": {"VolumeSize": 20, "DeleteOnTermination": True, **disk.get("Ebs", {})}}
        for disk in data.get("BlockDeviceMappings") or [{"DeviceName": "/dev/xvda"}]
    ]
    for disk in disks:
        # moto does not pass the IOPS on to the volume, and then refuses a type that needs them.
        if "Iops" in disk["Ebs"]:
            disk["Ebs"].pop("VolumeType", None)
    system_tags = {
        "aws:autoscaling:groupName": group.name,
        "aws:ec2launchtemplate:id": version.template.id,
        "aws:ec2launchtemplate:version": str(version.number),
    }
    instance = ec2.run_instances(
        version.image_id,
        1,
        version.user_data,
        [],
        instance_type=instance_type,
        # Skips moto's slow search of every offering; the type has been checked.
        is_instance_type_default=True,
        region_name=group.region,
        subnet_id=subnet.id,
        security_group_ids=security_group_ids(data) or [default_group.id],
        nics=[{"DeviceIndex": 0, "DeleteOnTermination": True, "AssociatePublicIpAddress": public}],
        key_name=data.get("KeyName"),
        block_device_mappings=disks,
        instance_market_options=spot,
        metadata_options=data.get("MetadataOptions", {}),
        monitoring_state="enabled" if data.get("Monitoring", {}).get("Enabled") else "disabled",
        tags={"instance": {**version.instance_tags, **tags, **system_tags}},
    ).instances[0]
    attach_profile(instance, data.get("IamInstanceProfile", {}))
    instance.placement_group = placement_group
    instance.launched_from = {
        "LaunchTemplateId": version.template.id,
        "LaunchTemplateName": version.template.name,
        "Version": str(version.number),
    }
    return instance


def attach_profile(instance: Any, requested: Json) -> None:
    """`requested` has the profile's `Name` or its `Arn`."""
    instance.requested_profile = requested
    place = Place(instance.ec2_backend.account_id, instance.ec2_backend.region_name)
    for profile in place.iam.instance_profiles.values():
        if {profile.name, profile.arn}.intersection(requested.values()):
            instance.iam_instance_profile = {"Arn": profile.arn, "Id": profile.id}


def surplus(group: Any, desired: int) -> list[Any]:
    """The default termination policy: the fullest zone, then the oldest template, then age."""
    in_zone = Counter(state.availability_zone for state in group.instance_states)
    active = group.active_instances()
    candidates = [state for state in active if not state.protected_from_scale_in]
    chosen: list[Any] = []
    while candidates and len(active) - len(chosen) > desired:
        state = min(
            candidates,
            key=lambda state: (
                -in_zone[state.availability_zone],
                int(state.launch_template["Version"]),
            ),
        )
        candidates.remove(state)
        in_zone[state.availability_zone] -= 1
        chosen.append(state)
    return chosen
