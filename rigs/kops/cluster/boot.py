"""Whether an instance becomes a Ready node. Call everything here with the lock held."""

from dataclasses import replace
from functools import cache
from typing import Any

import yaml

from rigs.aws import iam
from rigs.aws.cloud import Cloud
from rigs.aws.errors import Json
from rigs.aws.nodes import network, user_data
from rigs.aws.nodes.joining import CannotJoinError, Verdict, instance_role
from rigs.aws.place import Place

from .. import rules
from ..model import release
from ..rules import Rule
from .running import RunningCluster, find_cluster

#: A sample of what nodeup, etcd-manager and the controllers call before a node is Ready.
NEEDED_BY_ROLE = {
    "control-plane": (
        "s3:GetObject s3:PutObject s3:ListBucket ec2:AttachVolume ec2:DescribeVolumes "
        "ec2:DescribeInstances ec2:DescribeInstanceTypes autoscaling:DescribeAutoScalingGroups"
    ),
    "node": "ec2:DescribeInstanceTypes",
}
NEEDED_BY_CNI = {
    "amazonvpc": "ec2:AssignPrivateIpAddresses ec2:CreateNetworkInterface ec2:CreateTags",
    "calico": "ec2:DescribeInstances ec2:ModifyNetworkInterfaceAttribute",
}


@cache
def _parse(text: str) -> Json:
    return dict(yaml.safe_load(text)) if "NodeupConfigHash" in text else {}


def _settings(instance: Any) -> Json:
    return _parse(user_data.decode(instance.user_data)) if instance.user_data else {}


def _machines(cluster: RunningCluster, role: str) -> list[Any]:
    return [
        instance
        for instance in cluster.place.running_instances()
        if (settings := _settings(instance)).get("ClusterName") == cluster.name
        and settings["InstanceGroupRole"] == role
    ]


def api_server_versions(cloud: Cloud, cluster: RunningCluster) -> list[tuple[int, ...]]:
    """The versions of the control plane nodes that can boot."""
    return [
        release(_settings(instance)["KubernetesVersion"])
        for instance in _machines(cluster, "control-plane")
        if assess(cloud, cluster.place, instance).joins
    ]


def assess(cloud: Cloud, place: Place, instance: Any) -> Verdict:
    settings = _settings(instance)
    cluster = find_cluster(cloud, settings.get("ClusterName", ""))
    if cluster is None:
        return Verdict("the instance belongs to no cluster")
    role = settings["InstanceGroupRole"]
    try:
        _check_permissions(place, instance, NEEDED_BY_ROLE[role])
        _check_network(cluster, instance, role)
        if role == "node" and instance.id not in cluster.nodes:
            _check_admission(cluster, instance)
        minor = release(settings["KubernetesVersion"])[:2]
        control_planes = _machines(cluster, "control-plane") if role == "node" else []
        if any(
            release(_settings(each)["KubernetesVersion"])[:2] < minor for each in control_planes
        ):
            raise CannotJoinError("the kubelet is newer than an API server")
    except CannotJoinError as error:
        return Verdict(str(error))
    try:
        problem = None
        _check_permissions(place, instance, NEEDED_BY_CNI.get(cluster.manifest.cni, ""))
    except CannotJoinError as error:
        problem = str(error)
    labels = {
        "kubernetes.io/hostname": instance.id,
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": instance.instance_type,
        "topology.kubernetes.io/zone": instance.placement.zone,
        **settings["NodeLabels"],
    }
    taints = list(map(_taint, settings["Taints"]))
    node_info = {"kubeletVersion": f"v{settings['KubernetesVersion']}", "operatingSystem": "linux"}
    return Verdict(problem, cluster, labels, taints, settings["MaxPods"], node_info)


def _taint(text: str) -> Json:
    key_and_value, _, effect = text.partition(":")
    key, _, value = key_and_value.partition("=")
    return user_data.taint(key, value, effect)


def _check_permissions(place: Place, instance: Any, actions: str) -> None:
    role = instance_role(place, instance)
    if missing := iam.missing_actions(place, role, actions.split()):
        raise CannotJoinError(f"the role {role.name} lacks {', '.join(missing)}")


def _check_admission(cluster: RunningCluster, instance: Any) -> None:
    role = instance_role(cluster.place, instance).name
    if not any(role in roles for roles in cluster.roles_by_controller.values()):
        raise CannotJoinError(f"no running kops-controller knows the role {role}")


def _cluster_group(cluster: RunningCluster, instance: Any) -> str:
    """The cloud controller needs to know which group to open for a Service's load balancer."""
    groups, tag = list(instance.security_groups), cluster.manifest.ownership_tag
    tagged = [g for g in groups if any(each["key"] == tag for each in g.get_tags())]
    if len(tagged) > 1:
        raise CannotJoinError("the instance has two security groups with the cluster's tag")
    return str((tagged or groups)[0].id)


def _check_network(cluster: RunningCluster, instance: Any, role: str) -> None:
    ec2 = cluster.place.ec2
    if network.public_address(ec2, instance) is None:
        raise CannotJoinError("the instance has no egress: no public address and gateway, or NAT")
    own = {_cluster_group(cluster, instance)}
    if role == "control-plane":
        control_planes, nodes = own, set()
    else:
        control_planes = {
            _cluster_group(cluster, each) for each in _machines(cluster, "control-plane")
        }
        nodes = own
    vpc_cidr = ec2.get_vpc(instance.vpc_id).cidr_block
    for needed in sorted(rules.expected(cluster.manifest, control_planes, nodes)):
        is_between_groups = needed.peer.startswith("sg-") and needed.protocol != "icmp"
        is_egress = (needed.direction, needed.peer) == ("egress", "0.0.0.0/0")
        # A rule for the whole VPC admits the instances of every group.
        forms = [needed, replace(needed, peer=vpc_cidr)] if is_between_groups else [needed]
        if (is_between_groups or is_egress) and not any(
            rule.covers(form) for rule in _rules_of(ec2, needed.group) for form in forms
        ):
            raise CannotJoinError(f"no rule allows {needed}")


def _rules_of(ec2: Any, group_id: str) -> list[Rule]:
    group = ec2.get_security_group_from_id(group_id)
    return [
        Rule.described(
            {
                "GroupId": group_id,
                "IsEgress": rule.is_egress,
                "IpProtocol": str(rule.ip_protocol),
                "FromPort": rule.from_port,
                "ToPort": rule.to_port,
                "CidrIpv4": rule.cidr_ipv4,
                "ReferencedGroupInfo": {"GroupId": rule.source_group.get("GroupId", "")},
            }
        )
        for rule in ((*group.ingress_rules, *group.egress_rules) if group else ())
    ]
