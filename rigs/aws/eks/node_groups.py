"""Managed node groups."""

import re
import uuid

from .. import iam
from ..errors import Json, in_use, invalid_parameter, not_found
from ..nodes import network
from . import access, cluster_network, node_group_template
from . import node_group_instances as machines
from .call import Call, new_update, new_view
from .clusters import KUBELET_SKEW, VERSIONS
from .model import Cluster, NodeGroup, minor

NAME = re.compile(r"[0-9A-Za-z][A-Za-z0-9_-]{0,62}")
RESERVED_LABEL_PREFIXES = ("kubernetes.io/", "k8s.io/", "eks.amazonaws.com/")


def _group(call: Call) -> NodeGroup:
    if call["nodegroupName"] not in call.cluster.node_groups:
        raise not_found(f"No node group found for name: {call['nodegroupName']}.")
    group = call.cluster.node_groups[call["nodegroupName"]]
    # An autoscaler resizes the Auto Scaling group directly, and EKS follows it.
    if not group.is_rolling:
        desired = machines.scaling_group(call.cluster, group).desired_capacity
        group.view["scalingConfig"]["desiredSize"] = desired
    return group


def _idle_group(call: Call) -> NodeGroup:
    call.cluster.require_idle()
    group = _group(call)
    if group.view["status"] != "ACTIVE":
        raise in_use(f"The node group cannot be updated while it is {group.view['status']}.")
    return group


def _check_sizes(sizes: Json) -> None:
    minimum, desired, maximum = sizes["minSize"], sizes["desiredSize"], sizes["maxSize"]
    if minimum > desired:
        raise invalid_parameter(
            f"Minimum capacity {minimum} can't be greater than desired size {desired}"
        )
    if desired > maximum:
        raise invalid_parameter(
            f"Desired capacity {desired} can't be greater than max size {maximum}"
        )


def _check_labels(labels: Json) -> None:
    for key in labels:
        if key.startswith(RESERVED_LABEL_PREFIXES):
            raise invalid_parameter(f"The label {key} has a reserved prefix.")


def _check_limits(request: Json) -> None:
    """Each of these is a count or a percentage."""
    update, repair = request.get("updateConfig", {}), request.get("nodeRepairConfig", {})
    pairs = [
        (update, "maxUnavailable", "maxUnavailablePercentage"),
        (repair, "maxUnhealthyNodeThresholdCount", "maxUnhealthyNodeThresholdPercentage"),
        (repair, "maxParallelNodesRepairedCount", "maxParallelNodesRepairedPercentage"),
    ]
    for config, count, percentage in pairs:
        if count in config and percentage in config:
            raise invalid_parameter(f"{count} and {percentage} cannot both be set.")


def _check_version(cluster: Cluster, version: str) -> None:
    if version not in VERSIONS or not 0 <= minor(cluster.version) - minor(version) <= KUBELET_SKEW:
        raise invalid_parameter(
            f"A node group of version {version} does not fit a cluster of {cluster.version}."
        )


def _check_subnets(cluster: Cluster, ids: list[str]) -> None:
    if not ids:
        raise invalid_parameter("A node group needs a subnet.")
    for subnet in cluster_network.find_subnets(cluster.place, ids):
        if subnet.vpc_id != cluster.vpc_config["vpcId"]:
            raise invalid_parameter(f"{subnet.id} is not in the cluster's VPC.")
        if network.is_public(cluster.place.ec2, subnet) and not subnet.map_public_ip_on_launch:
            raise invalid_parameter(
                f"The public subnet {subnet.id} does not automatically assign public IP addresses."
            )


def create_nodegroup(call: Call) -> Json:
    cloud, cluster, name = call.cloud, call.cluster, call["nodegroupName"]
    if not NAME.fullmatch(name):
        raise invalid_parameter(f"The name '{name}' does not match {NAME.pattern}.")
    if name in cluster.node_groups:
        raise in_use(f"NodeGroup already exists with name {name} and cluster name {cluster.name}")
    role = iam.find_role(call.place, call["nodeRole"])
    if role is None or not iam.trusts_service(role, "ec2"):
        raise invalid_parameter(f"The role {call['nodeRole']} is missing or does not trust EC2.")
    sizes = {"minSize": 1, "desiredSize": 2, "maxSize": 2, **call.get("scalingConfig", {})}
    _check_sizes(sizes)
    _check_limits(call.parameters)
    _check_labels(call.get("labels", {}))
    _check_version(cluster, call.get("version", cluster.version))
    _check_subnets(cluster, call["subnets"])
    launch = node_group_template.resolve(cloud, cluster, call.parameters)

    group_id = uuid.uuid4()
    resource_name = f"eks-{name}-{group_id}"
    without_template = {"diskSize": 20, "instanceTypes": launch.instance_types}
    view = {
        **new_view(cluster, call.get("tags")),
        **({} if call.get("launchTemplate") else without_template),
        "capacityType": "ON_DEMAND",
        "labels": {},
        "taints": [],
        "updateConfig": {"maxUnavailable": 1},
        **call.given("nodegroupName", "nodeRole", "subnets", "capacityType", "instanceTypes"),
        **call.given("labels", "taints", "diskSize", "remoteAccess"),
        **call.given("updateConfig", "nodeRepairConfig"),
        **launch.view,
        "nodegroupArn": call.place.arn("eks", f"nodegroup/{cluster.name}/{name}/{group_id}"),
        "scalingConfig": sizes,
        "status": "CREATING",
        "health": {"issues": []},
        "resources": {"autoScalingGroups": [{"name": resource_name}]},
    }
    group = NodeGroup(view, resource_name)
    access.map_node_role(cluster, role.arn)
    machines.create(cluster, group, launch)
    cluster.node_groups[name] = group

    def await_nodes() -> None:
        with cloud.lock:
            issue = machines.await_nodes(cloud, cluster, group, ignored=[])
            if view["status"] == "CREATING":
                view["status"] = "CREATE_FAILED" if issue else "ACTIVE"
                view["health"] = {"issues": [issue] if issue else []}

    cloud.run_in_background(await_nodes)
    return {"nodegroup": view}


def describe_nodegroup(call: Call) -> Json:
    return {"nodegroup": _group(call).view}


def list_nodegroups(call: Call) -> Json:
    return call.page("nodegroups", sorted(call.cluster.node_groups))


def update_nodegroup_config(call: Call) -> Json:
    group = _idle_group(call)
    view, labels, taints = group.view, call.get("labels", {}), call.get("taints", {})
    sizes = {**view["scalingConfig"], **call.get("scalingConfig", {})}
    _check_sizes(sizes)
    _check_limits(call.parameters)
    _check_labels(labels.get("addOrUpdateLabels", {}))

    for key in labels.get("removeLabels", []):
        view["labels"].pop(key, None)
    view["labels"].update(labels.get("addOrUpdateLabels", {}))
    added = taints.get("addOrUpdateTaints", [])
    replaced = {(each["key"], each["effect"]) for each in [*added, *taints.get("removeTaints", [])]}
    view["taints"] = [t for t in view["taints"] if (t["key"], t["effect"]) not in replaced] + added
    view.update(call.given("updateConfig", "nodeRepairConfig"), scalingConfig=sizes)
    scaling = machines.scaling_group(call.cluster, group)
    scaling.min_size, scaling.max_size = sizes["minSize"], sizes["maxSize"]
    scaling.set_desired_capacity(sizes["desiredSize"])
    return {"update": new_update(call.cluster, "ConfigUpdate", view["nodegroupName"])}


def _updated_request(call: Call, group: NodeGroup) -> Json:
    """The CreateNodegroup request that would give the group that an update asks for."""
    view = group.view
    request: Json = {name: view[name] for name in ("amiType", "instanceTypes") if name in view}
    current, wanted = view.get("launchTemplate"), call.get("launchTemplate")
    if wanted and not (
        current and all(wanted.get(k, current[k]) == current[k] for k in ("id", "name"))
    ):
        raise invalid_parameter("A node group keeps the launch template that it was created with.")
    if current:
        version = (wanted or current).get("version", "$Default")
        request["launchTemplate"] = {"id": current["id"], "version": version}
    request.update(call.given("version", "releaseVersion"))
    if not group.has_custom_ami and "version" not in request:
        # With no release EKS takes its newest AMI, also when only the template is new.
        is_specific = wanted or call.get("releaseVersion")
        request["version"] = view["version"] if is_specific else call.cluster.version
    return request


def update_nodegroup_version(call: Call) -> Json:
    cloud, cluster, group = call.cloud, call.cluster, _idle_group(call)
    request = _updated_request(call, group)
    is_rollback = False
    if "version" in request:
        _check_version(cluster, request["version"])
        is_rollback = minor(request["version"]) < minor(group.view["version"])
        if is_rollback and not cluster.can_roll_back:
            raise invalid_parameter("A node group cannot go back to an earlier version.")
    launch = node_group_template.resolve(cloud, cluster, request)
    # The rig's releases of one version sort as text.
    old, new = ((view["version"], view["releaseVersion"]) for view in (group.view, launch.view))
    if not group.has_custom_ami and new < old and not is_rollback:
        raise invalid_parameter("A node group cannot go back to an earlier release.")
    update = new_update(cluster, "VersionUpdate", call["nodegroupName"], "InProgress")
    group.view["status"] = "UPDATING"
    group.is_rolling = True

    def roll() -> None:
        with cloud.lock:
            issue = machines.roll(cloud, cluster, group, launch, call.get("force", False))
            group.is_rolling = False
            group.view["status"] = "ACTIVE"
            if issue:
                error = {"errorCode": issue["code"], "errorMessage": issue["message"]}
                update.update(status="Failed", errors=[error])
            else:
                group.view.update(launch.view)
                update["status"] = "Successful"

    cloud.run_in_background(roll)
    return {"update": update}


def delete_nodegroup(call: Call) -> Json:
    cloud, cluster, group = call.cloud, call.cluster, _group(call)
    if group.is_rolling:
        raise in_use("The node group cannot be deleted while it is UPDATING.")

    def delete() -> None:
        with cloud.lock:
            machines.delete(cloud, cluster, group)
            del cluster.node_groups[call["nodegroupName"]]
            role = group.view["nodeRole"]
            if all(other.view["nodeRole"] != role for other in cluster.node_groups.values()):
                access.unmap_node_role(cluster, role)

    if group.view["status"] != "DELETING":
        group.view["status"] = "DELETING"
        cloud.run_in_background(delete)
    return {"nodegroup": group.view}


HANDLERS = (
    create_nodegroup,
    delete_nodegroup,
    describe_nodegroup,
    list_nodegroups,
    update_nodegroup_config,
    update_nodegroup_version,
)
