"""Follows an instance through its boot, in the order in which a real one would fail."""

from dataclasses import dataclass, field
from typing import Any

from .. import iam
from ..cloud import Cloud
from ..eks.model import Cluster, NodeGroup
from ..errors import Json
from ..images import AL2023, Image, architectures
from ..kubernetes import aws_auth, users
from ..kubernetes.cluster import AnyCluster
from ..place import Place
from . import cni, network, user_data

NEEDED_ACTIONS = {
    "AmazonEKSWorkerNodePolicy": ("ec2:DescribeInstances", "eks:DescribeCluster"),
    "AmazonEC2ContainerRegistryPullOnly": (
        "ecr:BatchGetImage",
        "ecr:GetAuthorizationToken",
        "ecr:GetDownloadUrlForLayer",
    ),
}
TAINT_EFFECTS = {
    "NO_SCHEDULE": "NoSchedule",
    "NO_EXECUTE": "NoExecute",
    "PREFER_NO_SCHEDULE": "PreferNoSchedule",
}


class CannotJoinError(Exception):
    pass


@dataclass(frozen=True)
class Verdict:
    #: Why the instance is not a Ready node.
    problem: str | None
    joins: AnyCluster | None = None
    labels: dict[str, str] = field(default_factory=dict)
    taints: list[Json] = field(default_factory=list)
    max_pods: int = 0
    node_info: Json = field(default_factory=dict)


def scaling_group_name(instance: Any) -> str | None:
    group = getattr(instance, "autoscaling_group", None)
    return str(group.name) if group else None


def assess(cloud: Cloud, place: Place, instance: Any) -> Verdict:
    try:
        return _boot(cloud, place, instance)
    except (CannotJoinError, user_data.UserDataError) as problem:
        return Verdict(str(problem))


def _boot(cloud: Cloud, place: Place, instance: Any) -> Verdict:
    image = cloud.images.find(place, instance.image_id)
    if image is None or not image.kubernetes:
        raise CannotJoinError(f"{instance.image_id} is not a Kubernetes AMI")
    if image.architecture not in architectures(instance.instance_type):
        raise CannotJoinError(
            f"an {image.architecture} AMI cannot boot on {instance.instance_type}"
        )

    settings = user_data.parse(image.os, user_data.decode(instance.user_data))
    owner, group = _find_node_group(cloud, instance)
    if owner and group and not group.has_custom_ami:
        settings.cluster = {**cluster_settings(owner), **settings.cluster}
    cluster = _find_cluster(cloud, place, image, settings.cluster)
    if group:
        _add_group_settings(settings, group, instance)
    user_data.check_kubelet_settings(settings.labels, settings.taints)

    role = _find_role(place, instance)
    if problem := network.problem(cluster, instance):
        raise CannotJoinError(problem)
    user = users.map_caller(cluster, iam.Caller(place.account, role.arn, role.id, instance.id))
    if (
        not user
        or user.name_template != aws_auth.NODE_USERNAME
        or "system:nodes" not in user.groups
    ):
        raise CannotJoinError(f"the role {role.name} is not mapped as a node")

    architecture = "amd64" if image.architecture == "x86_64" else "arm64"
    labels = {
        "kubernetes.io/hostname": instance.private_dns_name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": architecture,
        "node.kubernetes.io/instance-type": instance.instance_type,
        "topology.kubernetes.io/region": place.region,
        "topology.kubernetes.io/zone": instance.placement.zone,
        **settings.labels,
    }
    node_info = {
        "kubeletVersion": f"v{image.kubernetes}.0-eks-0a1b2c3",
        "osImage": f"{image.os} {image.release}",
        "operatingSystem": "linux",
        "architecture": architecture,
    }
    max_pods = settings.max_pods or 110
    return Verdict(
        cni.problem(cluster, instance, role), cluster, labels, settings.taints, max_pods, node_info
    )


def _find_node_group(cloud: Cloud, instance: Any) -> tuple[Cluster | None, NodeGroup | None]:
    for cluster in cloud.clusters:
        for group in cluster.node_groups.values():
            if group.resource_name == scaling_group_name(instance):
                return cluster, group
    return None, None


def cluster_settings(cluster: Cluster) -> Json:
    return {
        "name": cluster.name,
        "apiServerEndpoint": cluster.view["endpoint"],
        "certificateAuthority": cluster.control_plane.authority_data,
        "cidr": cluster.service_cidr,
    }


def _find_cluster(cloud: Cloud, place: Place, image: Image, given: Json) -> Cluster:
    cluster = cloud.find_cluster(place, given.get("name"))
    if cluster is None or cluster.view["status"] != "ACTIVE":
        raise CannotJoinError(f"the user data names no running cluster: {given.get('name')}")
    for key, value in cluster_settings(cluster).items():
        if given.get(key) != value and (key != "cidr" or image.os == AL2023):
            raise CannotJoinError(f"the user data lacks the cluster's {key}")
    return cluster


def _add_group_settings(settings: user_data.Settings, group: NodeGroup, instance: Any) -> None:
    settings.labels = {
        **settings.labels,
        **group.view["labels"],
        "eks.amazonaws.com/nodegroup": group.view["nodegroupName"],
        "eks.amazonaws.com/nodegroup-image": instance.image_id,
        "eks.amazonaws.com/capacityType": group.view["capacityType"],
    }
    for given in group.view["taints"]:
        taint = user_data.taint(given["key"], given.get("value"), TAINT_EFFECTS[given["effect"]])
        if taint not in settings.taints:
            settings.taints.append(taint)


def instance_role(place: Place, instance: Any) -> Any:
    # RunInstances attaches the profile itself, and a launch template only names it.
    wanted = getattr(instance, "requested_profile", instance.iam_instance_profile or {}).values()
    profiles = place.iam.instance_profiles.values()
    roles = [role for p in profiles if p.name in wanted or p.arn in wanted for role in p.roles]
    if not roles:
        raise CannotJoinError("the instance has no instance profile with a role")
    role = roles[0]
    if not iam.trusts_service(role, "ec2"):
        raise CannotJoinError(f"the role {role.name} does not trust EC2")
    return role


def _find_role(place: Place, instance: Any) -> Any:
    role = instance_role(place, instance)
    for policy, actions in NEEDED_ACTIONS.items():
        if iam.missing_actions(place, role, actions):
            raise CannotJoinError(f"the role {role.name} lacks {policy}")
    return role
