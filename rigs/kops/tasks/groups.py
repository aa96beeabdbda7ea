"""The launch template and the Auto Scaling group of an instance group."""

import base64
import json
from functools import partial

from botocore.exceptions import ClientError
from moto.ec2.models.instance_types import INSTANCE_TYPES

from rigs.aws.errors import Json
from rigs.aws.images import architectures

from ..cluster import termination
from ..errors import KopsError, OutOfBoundsError
from ..model import GROUP_TAG, NODE_LABEL_TAG, Cluster, Group, dig, tag_list, tag_map
from ..run import Run
from . import boot_settings, files
from .shared import PUBLIC
from .update import Update

UBUNTU = "ssm:/aws/service/canonical/ubuntu/server/24.04/stable/current/{}/hvm/ebs-gp3/ami-id"
#: Fields of mixedInstancesPolicy, with AWS's name and default.
DISTRIBUTION = {
    "onDemandBase": ("OnDemandBaseCapacity", 0),
    "onDemandAboveBase": ("OnDemandPercentageAboveBaseCapacity", 100),
    "spotAllocationStrategy": ("SpotAllocationStrategy", "lowest-price"),
}


def resolve_image(run: Run, group: Group) -> str:
    """Also checks that every machine type exists and can boot it."""
    types = [group.get("machineType"), *group.get("mixedInstancesPolicy.instances", [])]
    if unknown := [each for each in types if not architectures(each)]:
        raise KopsError(f'{group.name}.spec.machineType: machine type "{unknown[0]}" is invalid')
    if len({"GpuInfo" in INSTANCE_TYPES[each] for each in types}) > 1:
        raise KopsError("Cannot mix GPU and non-GPU machine types in the same Instance Group")
    default = UBUNTU.format("amd64" if "x86_64" in architectures(types[0]) else "arm64")
    name = image = group.get("image", default)
    if not name.startswith(("ami-", "ssm:")):
        raise OutOfBoundsError(f"the image {name} is neither an id nor an SSM parameter")
    try:
        if name.startswith("ssm:"):
            image = run.aws("ssm").get_parameter(Name=name[4:])["Parameter"]["Value"]
        [described] = run.aws("ec2").describe_images(ImageIds=[image])["Images"]
    except (ClientError, ValueError) as error:
        raise KopsError(f'{group.name}.spec.image: specified image "{name}" is invalid') from error
    if not all(described["Architecture"] in architectures(each) for each in types):
        raise KopsError(
            f"{group.name}: machine type architecture does not match image architecture"
        )
    return str(image)


def scaling_groups(run: Run, cluster: Cluster) -> dict[str, Json]:
    """By name."""
    pages = run.aws("autoscaling").get_paginator("describe_auto_scaling_groups").paginate()
    return {
        each["AutoScalingGroupName"]: each
        for each in pages.search("AutoScalingGroups")
        if tag_map(each["Tags"]).get("KubernetesCluster") == cluster.name
    }


def latest_template(run: Run, name: str) -> Json | None:
    try:
        answer = run.aws("ec2").describe_launch_template_versions(LaunchTemplateName=name)
    except ClientError:
        return None
    return dict(max(answer["LaunchTemplateVersions"], key=lambda each: each["VersionNumber"]))


def sync(update: Update, group: Group, image: str, api_targets: list[str]) -> None:
    cluster = update.cluster
    location = f"igconfig/{group.role}/{group.name}/nodeupconfig.yaml"
    config = boot_settings.nodeup_config(update, group)
    files.managed_file(update, f"nodeupconfig-{group.name}", location, config)
    labels = boot_settings.node_labels(group)
    tags = {
        **cluster.owned_tags(cluster.scaling_group_name(group)),
        **group.get("cloudLabels", {}),
        **{NODE_LABEL_TAG + key: value for key, value in labels.items()},
        f"k8s.io/role/{group.role}": "1",
        GROUP_TAG: group.name,
    }
    _launch_template(update, group, image, tags)
    external = [each.get("targetGroupArn") for each in group.get("externalLoadBalancers", [])]
    if not all(external):
        raise OutOfBoundsError(f"{group.name} has a classic load balancer")
    _scaling_group(update, group, tags, [*api_targets * group.is_control_plane, *external])


def _launch_template(update: Update, group: Group, image: str, tags: dict[str, str]) -> None:
    cluster, ec2 = update.cluster, update.run.aws("ec2")
    name = cluster.scaling_group_name(group)
    is_public = cluster.subnets_of(group)[0]["type"] in PUBLIC
    wanted = {
        "AssociatePublicIP": is_public and group.get("associatePublicIp", True),
        "HTTPPutResponseHopLimit": group.get("instanceMetadata.httpPutResponseHopLimit", 1),
        "HTTPTokens": group.get("instanceMetadata.httpTokens", "required"),
        "IAMInstanceProfile": group.get("iam.profile").split("/")[-1],
        "ImageID": image,
        "InstanceMonitoring": group.get("detailedInstanceMonitoring", False),
        "InstanceType": group.get("machineType"),
        "RootVolumeEncryption": group.get("rootVolumeEncryption", True),
        "RootVolumeIops": group.get("rootVolumeIops"),
        "RootVolumeSize": group.get("rootVolumeSize", 64 if group.is_control_plane else 128),
        "RootVolumeType": group.get("rootVolumeType", "gp3"),
        "SSHKey": cluster.get("sshKeyName") or None,
        "SecurityGroups": [
            group.get("securityGroupOverride"),
            *group.get("additionalSecurityGroups", []),
        ],
        "SpotPrice": "" if group.get("mixedInstancesPolicy") else group.get("maxPrice", ""),
        "Tags": tags,
        "UserData": boot_settings.user_data(update, group),
    }
    latest = latest_template(update.run, name)
    # A version's description remembers what it was created from.
    found = json.loads(latest["VersionDescription"]) if latest else None
    request = {
        "LaunchTemplateName": name,
        "VersionDescription": json.dumps(wanted),
        "LaunchTemplateData": _template_data(wanted),
    }
    own_tags = [{"ResourceType": "launch-template", "Tags": tag_list(tags)}]
    create = partial(ec2.create_launch_template, TagSpecifications=own_tags)
    apply = partial(ec2.create_launch_template_version if latest else create, **request)
    update.sync(f"LaunchTemplate/{name}", found, wanted, apply)


def _template_data(task: Json) -> Json:
    disk = {
        "VolumeSize": task["RootVolumeSize"],
        "VolumeType": task["RootVolumeType"],
        "Encrypted": task["RootVolumeEncryption"],
    }
    if task["RootVolumeIops"]:
        disk["Iops"] = task["RootVolumeIops"]
    interface = {
        "DeviceIndex": 0,
        "AssociatePublicIpAddress": task["AssociatePublicIP"],
        "Groups": task["SecurityGroups"],
    }
    spot = {"MarketType": "spot", "SpotOptions": {"MaxPrice": task["SpotPrice"]}}
    data = {
        "ImageId": task["ImageID"],
        "InstanceType": task["InstanceType"],
        "KeyName": task["SSHKey"],
        "IamInstanceProfile": {"Name": task["IAMInstanceProfile"]},
        "BlockDeviceMappings": [{"DeviceName": "/dev/sda1", "Ebs": disk}],
        "NetworkInterfaces": [interface],
        "Monitoring": {"Enabled": task["InstanceMonitoring"]},
        "MetadataOptions": {
            "HttpTokens": task["HTTPTokens"],
            "HttpPutResponseHopLimit": task["HTTPPutResponseHopLimit"],
        },
        "InstanceMarketOptions": task["SpotPrice"] and spot,
        "UserData": base64.b64encode(task["UserData"].encode()).decode(),
        "TagSpecifications": [{"ResourceType": "instance", "Tags": tag_list(task["Tags"])}],
    }
    return {key: value for key, value in data.items() if value}


def _launch_settings(name: str, group: Group) -> Json:
    template = {"LaunchTemplateName": name, "Version": "$Latest"}
    mixed = group.get("mixedInstancesPolicy")
    if not mixed:
        return {"LaunchTemplate": template}
    shares = {key: mixed.get(field, default) for field, (key, default) in DISTRIBUTION.items()}
    if group.get("maxPrice"):
        shares["SpotMaxPrice"] = group.get("maxPrice")
    overrides = [{"InstanceType": each} for each in mixed.get("instances", [])]
    launch = {"LaunchTemplateSpecification": template, "Overrides": overrides}
    return {"MixedInstancesPolicy": {"LaunchTemplate": launch, "InstancesDistribution": shares}}


def _as_task(settings: Json) -> Json:
    """The same fields from a request and from a description."""
    overrides = dig(settings, "MixedInstancesPolicy.LaunchTemplate.Overrides", [])
    shares = dig(settings, "MixedInstancesPolicy.InstancesDistribution", {})
    keys = [*(key for key, _ in DISTRIBUTION.values()), "SpotMaxPrice"]
    return {
        "MinSize": settings["MinSize"],
        "MaxSize": settings["MaxSize"],
        "Subnets": sorted(settings["VPCZoneIdentifier"].split(",")),
        "MixedInstanceOverrides": [each["InstanceType"] for each in overrides] or None,
        **{f"Mixed{key}": shares.get(key) for key in keys},
    }


def _scaling_group(update: Update, group: Group, tags: dict[str, str], targets: list[str]) -> None:
    cluster, scaling = update.cluster, update.run.aws("autoscaling")
    name = cluster.scaling_group_name(group)
    named = {"AutoScalingGroupName": name}
    request = {
        **named,
        "MinSize": group.sizes[0],
        "MaxSize": group.sizes[1],
        "VPCZoneIdentifier": ",".join(subnet["id"] for subnet in cluster.subnets_of(group)),
        **_launch_settings(name, group),
    }
    live = scaling_groups(update.run, cluster).get(name)
    attached = live["TargetGroupARNs"] if live else []
    resource = {"ResourceId": name, "ResourceType": "auto-scaling-group"}
    group_tags = [{**tag, **resource, "PropagateAtLaunch": True} for tag in tag_list(tags)]

    def apply() -> None:
        if live is None:
            scaling.create_auto_scaling_group(**request, Tags=group_tags, TargetGroupARNs=targets)
            return
        if stale := [tag for tag in live["Tags"] if tag["Key"] not in tags]:
            scaling.delete_tags(Tags=stale)
        scaling.create_or_update_tags(Tags=group_tags)
        termination.drain_surplus(update.run, name, group.sizes[1])
        scaling.update_auto_scaling_group(**request)
        termination.rebalance(update.run, name)
        if new := [arn for arn in targets if arn not in attached]:
            scaling.attach_load_balancer_target_groups(**named, TargetGroupARNs=new)

    kept = sorted(set(attached).intersection(targets))
    found = live and {**_as_task(live), "Tags": tag_map(live["Tags"]), "TargetGroups": kept}
    wanted = {**_as_task(request), "Tags": tags, "TargetGroups": sorted(targets)}
    update.sync(f"AutoscalingGroup/{name}", found, wanted, apply)
    for arn in set(attached).difference(targets):
        detach = partial(scaling.detach_load_balancer_target_groups, **named, TargetGroupARNs=[arn])
        update.delete_when_pruning("autoscaling-elb-attachment", f"{name}:{arn}", detach)
