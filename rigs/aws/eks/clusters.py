"""Creating, changing and deleting clusters."""

import re
import time
import uuid

from .. import iam
from ..cloud import Cloud
from ..errors import Json, in_use, invalid_parameter, invalid_request, not_found
from ..kubernetes import reconciler
from ..kubernetes.control_plane import START_SECONDS, ControlPlane
from ..moto_fixes import dependencies, interfaces
from ..place import Place
from . import access, addon_workloads, auto_mode, cluster_network
from .call import Call, new_update
from .model import Cluster

NAME = re.compile(r"[0-9A-Za-z][A-Za-z0-9_-]*")
VERSIONS = [f"1.{number}" for number in range(32, 38)]
DEFAULT_VERSION = "1.36"
MODES = ["CONFIG_MAP", "API_AND_CONFIG_MAP", "API"]
LOG_TYPES = ["api", "audit", "authenticator", "controllerManager", "scheduler"]
KUBELET_SKEW = 3
UPDATE_TYPES = {
    "accessConfig": "AccessConfigUpdate",
    "controlPlaneScalingConfig": "ControlPlaneScalingConfigUpdate",
    "deletionProtection": "DeletionProtectionUpdate",
    "logging": "LoggingUpdate",
    "remoteNetworkConfig": "RemoteNetworkConfigUpdate",
    "resourcesVpcConfig": "VpcConfigUpdate",
    "upgradePolicy": "UpgradePolicyUpdate",
    "zonalShiftConfig": "ZonalShiftConfigUpdate",
}


def create_cluster(call: Call) -> Json:
    cloud, place, name = call.cloud, call.place, call["name"]
    if not NAME.fullmatch(name):
        raise invalid_parameter(f"The name '{name}' does not match {NAME.pattern}.")
    if cloud.find_cluster(place, name):
        raise in_use(f"Cluster already exists with name: {name}")
    version = call.get("version", DEFAULT_VERSION)
    if version not in VERSIONS:
        raise invalid_parameter(f"Unsupported Kubernetes version {version}.")
    _check_role(place, call["roleArn"])
    _check_encryption(place, call.get("encryptionConfig", []))
    mode = call.get("accessConfig", {}).get("authenticationMode", "CONFIG_MAP")
    creator_admin = call.get("accessConfig", {}).get(
        "bootstrapClusterCreatorAdminPermissions", True
    )
    if mode == "CONFIG_MAP" and not creator_admin:
        raise invalid_parameter(
            "bootstrapClusterCreatorAdminPermissions must be true in CONFIG_MAP mode."
        )
    vpc_config = {
        "subnetIds": [],
        "securityGroupIds": [],
        "endpointPublicAccess": True,
        "endpointPrivateAccess": False,
        **call["resourcesVpcConfig"],
    }
    vpc_config["publicAccessCidrs"] = vpc_config.get("publicAccessCidrs") or ["0.0.0.0/0"]
    vpc_id = cluster_network.check_vpc_config(place, vpc_config)
    network = call.get("kubernetesNetworkConfig", {})
    range_key, service_cidr = cluster_network.service_cidr(place, vpc_id, vpc_config, network)
    default_addons = call.get("bootstrapSelfManagedAddons", True)
    if auto_mode.check(place, call.parameters, call["roleArn"], mode) and default_addons:
        raise invalid_parameter("With Auto Mode, bootstrapSelfManagedAddons must be false.")

    cluster_id = uuid.uuid4().hex
    issuer = f"https://oidc.eks.{place.region}.invalid/id/{cluster_id.upper()}"
    group_id = _create_security_group(place, name, cluster_id, vpc_id)
    is_hidden = cloud.hides_endpoints and not vpc_config["endpointPublicAccess"]
    host = f"{cluster_id}.eks.{place.region}.invalid"
    plane = ControlPlane(
        cloud.directory / "clusters" / f"{name}-{cluster_id[:8]}",
        service_cidr,
        f"{cloud.url}/_rig/webhooks/{cluster_id}",
        (host,) if is_hidden else (),
    )
    view = {
        "tags": {},
        "deletionProtection": False,
        "upgradePolicy": {"supportType": "EXTENDED"},
        "controlPlaneScalingConfig": {"tier": "standard"},
        **call.given("name", "roleArn", "tags", "encryptionConfig", "computeConfig"),
        **call.given("storageConfig", "deletionProtection", "upgradePolicy", "zonalShiftConfig"),
        **call.given("controlPlaneScalingConfig", "remoteNetworkConfig"),
        "arn": place.arn("eks", f"cluster/{name}"),
        "createdAt": time.time(),
        "status": "CREATING",
        "version": version,
        "platformVersion": "eks.1",
        "health": {"issues": []},
        "endpoint": f"https://{host}" if is_hidden else plane.endpoint,
        "certificateAuthority": {"data": plane.authority_data},
        "identity": {"oidc": {"issuer": issuer}},
        "accessConfig": {"authenticationMode": mode},
        "resourcesVpcConfig": {**vpc_config, "vpcId": vpc_id, "clusterSecurityGroupId": group_id},
        "kubernetesNetworkConfig": {
            "ipFamily": "ipv4",
            **network,
            range_key: service_cidr,
        },
    }
    unmanaged = set(addon_workloads.DEFAULTS if default_addons else ())
    cluster = Cluster(cluster_id, place, view, call.caller, plane, unmanaged)
    cloud.clusters.append(cluster)
    _place_interfaces(cluster, cluster.subnet_ids)
    _set_logging(cluster, call.get("logging", {}))
    if mode != "CONFIG_MAP":
        access.add_initial_entries(cluster, creator_admin)
    cloud.run_in_background(lambda: _start(cloud, cluster), linger=START_SECONDS / 3)
    return {"cluster": view}


def _start(cloud: Cloud, cluster: Cluster) -> None:
    cloud.cluster_work_may_finish.wait()
    try:
        cluster.control_plane.start()
        for addon in cluster.unmanaged_addons:
            addon_workloads.install(cluster, addon)
    except Exception:
        cluster.view["status"] = "FAILED"
        raise
    cluster.view["status"] = "ACTIVE"
    reconciler.start(cloud, cluster)


def _check_role(place: Place, arn: str) -> None:
    role = iam.find_role(place, arn)
    if role is None or not iam.trusts_service(role, "eks"):
        raise invalid_parameter(f"The role {arn} is missing or does not trust EKS.")
    if not any(policy.endswith("/AmazonEKSClusterPolicy") for policy in role.managed_policies):
        raise invalid_parameter(f"The role {arn} lacks AmazonEKSClusterPolicy.")


def _check_encryption(place: Place, configs: list[Json]) -> None:
    keys = place.backend("kms").keys.values()
    for config in configs:
        arn = config["provider"]["keyArn"]
        if ":alias/" not in arn and not any(key.arn == arn and key.enabled for key in keys):
            raise invalid_parameter(f"The key {arn} is missing or disabled.")


def _create_security_group(place: Place, name: str, cluster_id: str, vpc_id: str) -> str:
    group_name = f"eks-cluster-sg-{name}-{cluster_id[:8]}"
    group = place.ec2.create_security_group(group_name, "Created by EKS", vpc_id)
    group.add_tags(
        {"Name": group_name, f"kubernetes.io/cluster/{name}": "owned", "aws:eks:cluster-name": name}
    )
    place.ec2.authorize_security_group_ingress(
        group.id, "-1", None, None, [], source_groups=[{"GroupId": group.id}], vpc_id=vpc_id
    )
    return str(group.id)


def _place_interfaces(cluster: Cluster, subnets: list[str]) -> None:
    config = cluster.vpc_config
    groups = [config["clusterSecurityGroupId"], *config["securityGroupIds"]]
    interfaces.place(cluster.place.ec2, f"Amazon EKS {cluster.name}", subnets, groups)


def _set_logging(cluster: Cluster, change: Json) -> None:
    enabled = dict.fromkeys(LOG_TYPES, False)
    for logging in (cluster.view.get("logging", {}), change):
        for setup in logging.get("clusterLogging", []):
            enabled.update(dict.fromkeys(setup.get("types", []), setup.get("enabled", False)))
    setups = [
        {"enabled": state, "types": [kind for kind in LOG_TYPES if enabled[kind] == state]}
        for state in (True, False)
    ]
    cluster.view["logging"] = {"clusterLogging": [setup for setup in setups if setup["types"]]}
    if any(enabled.values()):
        deliver_logs(cluster.place, cluster.name)


def deliver_logs(place: Place, cluster: str) -> None:
    """EKS creates the log group if nobody has, and never removes it."""
    logs = place.backend("logs")
    group = f"/aws/eks/{cluster}/cluster"
    if group not in logs.groups:
        logs.create_log_group(group, {})


def describe_cluster(call: Call) -> Json:
    return {"cluster": call.cluster.view}


def list_clusters(call: Call) -> Json:
    return call.page("clusters", (c.name for c in call.cloud.clusters if c.place == call.place))


def update_cluster_config(call: Call) -> Json:
    cluster = call.cluster
    cluster.require_idle()
    changes = call.given(*UPDATE_TYPES)
    if call.given(*auto_mode.SETTINGS) and not changes:
        _set_auto_mode(cluster, call.parameters)
        return {"update": new_update(cluster, "AutoModeUpdate")}
    if len(changes) != 1:
        raise invalid_parameter("Exactly one type of update must be given.")
    [(setting, value)] = changes.items()
    if setting == "accessConfig":
        _set_mode(cluster, value["authenticationMode"])
    elif setting == "logging":
        _set_logging(cluster, value)
    elif setting == "resourcesVpcConfig":
        _set_vpc_config(cluster, value)
    elif setting == "remoteNetworkConfig":
        _set_remote_networks(cluster, value)
    else:
        cluster.view[setting] = value
    return {"update": new_update(cluster, UPDATE_TYPES[setting])}


def _set_auto_mode(cluster: Cluster, request: Json) -> None:
    view = cluster.view
    auto_mode.check(cluster.place, request, view["roleArn"], cluster.mode)
    role = view.get("computeConfig", {}).get("nodeRoleArn")
    if role and request["computeConfig"].get("nodeRoleArn", role) != role:
        raise invalid_parameter("Auto Mode's node role cannot be changed.")
    view.update(computeConfig=request["computeConfig"], storageConfig=request["storageConfig"])
    balancing = request["kubernetesNetworkConfig"]["elasticLoadBalancing"]
    view["kubernetesNetworkConfig"]["elasticLoadBalancing"] = balancing


def _set_remote_networks(cluster: Cluster, change: Json) -> None:
    """A list that is left out stays. With both lists empty, the cluster has no such setting."""
    wanted = {**cluster.view.get("remoteNetworkConfig", {}), **change}
    if wanted.get("remoteNodeNetworks"):
        cluster.view["remoteNetworkConfig"] = wanted
    elif wanted.get("remotePodNetworks"):
        raise invalid_parameter("Remote pod networks need remote node networks.")
    else:
        cluster.view.pop("remoteNetworkConfig", None)


def _set_mode(cluster: Cluster, mode: str) -> None:
    if MODES.index(mode) != MODES.index(cluster.mode) + 1:
        raise invalid_parameter(
            f"Unsupported authentication mode update from {cluster.mode} to {mode}"
        )
    cluster.view["accessConfig"]["authenticationMode"] = mode
    if mode == "API_AND_CONFIG_MAP":
        access.add_initial_entries(cluster, creator_admin=True)


def _set_vpc_config(cluster: Cluster, change: Json) -> None:
    place, current = cluster.place, cluster.vpc_config
    wanted = {**current, **change}
    wanted["publicAccessCidrs"] = wanted["publicAccessCidrs"] or ["0.0.0.0/0"]
    if cluster_network.check_vpc_config(place, wanted) != current["vpcId"]:
        raise invalid_parameter("The subnets must be in the cluster's VPC.")
    if cluster_network.zones(place, wanted) != cluster_network.zones(place, current):
        raise invalid_parameter("The subnets must cover the same zones as at creation.")
    current.update(wanted)
    _place_interfaces(cluster, cluster.subnet_ids)


def associate_encryption_config(call: Call) -> Json:
    cluster = call.cluster
    if cluster.view.get("encryptionConfig"):
        raise invalid_parameter("Encryption is already enabled and cannot be changed.")
    _check_encryption(call.place, call["encryptionConfig"])
    cluster.view["encryptionConfig"] = call["encryptionConfig"]
    return {"update": new_update(cluster, "AssociateEncryptionConfig")}


def describe_update(call: Call) -> Json:
    owner, update = call.cluster.updates.get(call["updateId"], (None, None))
    named = call.get("nodegroupName") or call.get("addonName") or call.get("capabilityName")
    if update is None or owner != named:
        raise not_found(f"No update found for ID: {call['updateId']}")
    return {"update": update}


def delete_cluster(call: Call) -> Json:
    cluster = call.cluster
    if cluster.view["deletionProtection"]:
        raise invalid_request("The cluster has deletion protection enabled.")
    if cluster.node_groups:
        raise in_use("Cluster has nodegroups attached")
    if cluster.fargate_profiles or cluster.capabilities:
        raise in_use("Cluster has Fargate profiles or capabilities attached")
    cluster.control_plane.stop()
    call.cloud.clusters.remove(cluster)
    _place_interfaces(cluster, [])
    # EKS leaves its security group behind if anything still uses it.
    ec2, group = call.place.ec2, cluster.vpc_config["clusterSecurityGroupId"]
    if not dependencies.is_group_in_use(ec2, group):
        ec2.delete_security_group(group_id=group)
    return {"cluster": {**cluster.view, "status": "DELETING"}}


HANDLERS = (
    associate_encryption_config,
    create_cluster,
    delete_cluster,
    describe_cluster,
    describe_update,
    list_clusters,
    update_cluster_config,
)
