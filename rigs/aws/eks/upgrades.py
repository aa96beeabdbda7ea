"""Changing a cluster's version, and the insights that say whether it is ready for that."""

import time

from ..errors import Json, invalid_parameter, invalid_request
from ..kubernetes.hidden_nodes import PROFILE
from .call import Call, new_update
from .clusters import VERSIONS
from .model import Cluster, minor

#: The rig has no audit log. The value of this tag on a cluster becomes an insight's reason.
REMOVED_API_TAG = "rig/removed-api"


def _check_nodes(cluster: Cluster) -> None:
    """EKS knows the versions of managed groups with its own AMIs, and of Fargate's nodes."""
    caught_up = f"must be updated to match cluster version {cluster.version} before updating"
    for name, group in cluster.node_groups.items():
        if not group.has_custom_ami and group.view["version"] != cluster.version:
            raise invalid_request(f"Nodegroups {name} {caught_up} cluster version")
    for node in cluster.hidden_nodes.values():
        if PROFILE in node.labels and node.version != cluster.version:
            raise invalid_request(f"Kubelet version of Fargate pods {caught_up} cluster version")


def _insight(cluster: Cluster, category: str, name: str, version: int, faults: list[str]) -> Json:
    status = {"status": "ERROR" if faults else "PASSING", "reason": " ".join(faults)}
    return {
        "id": f"{cluster.id}-{category}-{name}".replace(" ", "-").lower(),
        "name": name,
        "category": category,
        "kubernetesVersion": f"1.{version}",
        "insightStatus": status,
    }


def _rollback_insights(call: Call) -> list[Json]:
    cluster = call.cluster
    previous = minor(cluster.version) - 1
    versions = {
        name: node.version for name, node in cluster.hidden_nodes.items() if PROFILE in node.labels
    }
    for instance_id, node in cluster.nodes.items():
        instance = cluster.place.ec2.get_instance(instance_id)
        image = call.cloud.images.find(cluster.place, instance.image_id)
        if image and instance.state == "running":
            versions[node.name] = image.kubernetes
    nodes = [f"Node {name} runs {it}." for name, it in versions.items() if minor(it) > previous]
    addons = [
        f"Add-on {name} does not fit."
        for name, addon in cluster.addons.items()
        if addon["addonVersion"] not in call.cloud.addon_versions.compatible(name, f"1.{previous}")
    ]
    return [
        _insight(cluster, "ROLLBACK_READINESS", "Kubelet version skew", previous, nodes),
        _insight(
            cluster, "ROLLBACK_READINESS", "EKS add-on version compatibility", previous, addons
        ),
    ]


def list_insights(call: Call) -> Json:
    """As on EKS, those for a rollback are as old as the last refresh."""
    cluster = call.cluster
    if cluster.can_roll_back and not cluster.rollback_insights:
        cluster.rollback_insights = _rollback_insights(call)
    following = minor(cluster.version) + 1
    removed = cluster.view["tags"].get(REMOVED_API_TAG)
    name = f"Deprecated APIs removed in Kubernetes v1.{following}"
    insights = [
        _insight(cluster, "UPGRADE_READINESS", name, following, [removed] if removed else [])
    ]
    insights += cluster.rollback_insights if cluster.can_roll_back else []
    wanted = call.get("filter", {}).get("categories")
    return call.page("insights", [it for it in insights if not wanted or it["category"] in wanted])


def start_insights_refresh(call: Call) -> Json:
    call.cluster.rollback_insights = _rollback_insights(call)
    return {"status": "IN_PROGRESS"}


def describe_insights_refresh(call: Call) -> Json:
    if not call.cluster.rollback_insights:
        raise invalid_request("No refresh has been started.")
    return {"status": "COMPLETED"}


def list_updates(call: Call) -> Json:
    named = call.get("nodegroupName") or call.get("addonName") or call.get("capabilityName")
    updates = call.cluster.updates.items()
    return call.page("updateIds", [name for name, (owner, _) in updates if owner == named])


def update_cluster_version(call: Call) -> Json:
    cloud, cluster, version = call.cloud, call.cluster, call["version"]
    cluster.require_idle()
    is_rollback = cluster.can_roll_back and minor(version) == minor(cluster.version) - 1
    if is_rollback:
        if any(it["insightStatus"]["status"] == "ERROR" for it in _rollback_insights(call)):
            raise invalid_request("The cluster's rollback readiness insights have errors.")
    elif version in VERSIONS and minor(version) == minor(cluster.version) + 1:
        _check_nodes(cluster)
    else:
        raise invalid_parameter(
            f"Unsupported Kubernetes minor version update from {cluster.version} to {version}"
        )
    kind = "VersionRollback" if is_rollback else "VersionUpdate"
    update = new_update(cluster, kind, status="InProgress")
    cluster.view["status"] = "UPDATING"

    def finish() -> None:
        cloud.cluster_work_may_finish.wait()
        with cloud.lock:
            cluster.view.update(status="ACTIVE", version=version)
            update["status"] = "Successful"
            cluster.upgraded_at = None if is_rollback else time.time()
            cluster.rollback_insights = []

    cloud.run_in_background(finish, linger=1)
    return {"update": update}


HANDLERS = (
    describe_insights_refresh,
    list_insights,
    list_updates,
    start_insights_refresh,
    update_cluster_version,
)
