"""What EKS refuses of a cluster."""

import pytest

from rigs.aws import existing
from rigs.aws.sdk import WAITER_CONFIG
from tests.rig.support import cluster_request, refused, unique

NO_CREATOR = {"authenticationMode": "CONFIG_MAP", "bootstrapClusterCreatorAdminPermissions": False}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"name": "-dash"}, "does not match"),
        ({"name": "n" * 101}, "too short, long"),
        ({"version": "1.31"}, "Unsupported Kubernetes version"),
        ({"roleArn": "arn:aws:iam::123456789012:role/absent"}, "missing or does not trust"),
        ({"accessConfig": NO_CREATOR}, "must be true"),
        ({"accessConfig": {"authenticationMode": "configMap"}}, "must be one of"),
        ({"kubernetesNetworkConfig": {"serviceIpv4Cidr": "172.20.0.0/25"}}, "/12 to /24"),
        ({"kubernetesNetworkConfig": {"serviceIpv4Cidr": "100.64.0.0/16"}}, "private block"),
        ({"kubernetesNetworkConfig": {"serviceIpv4Cidr": "10.0.128.0/20"}}, "overlaps"),
        (
            {"encryptionConfig": [{"provider": {"keyArn": "arn:aws:kms:::key/1"}}]},
            "missing or disabled",
        ),
    ],
)
def test_bad_settings_are_refused(rig, network, overrides, message):
    with refused(message):
        rig.client("eks").create_cluster(**cluster_request(rig, network, **overrides))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"subnetIds": ["subnet-0", "subnet-1"]}, "does not exist"),
        ({"securityGroupIds": ["sg-0"]}, "is not in vpc-"),
        ({"endpointPublicAccess": False, "endpointPrivateAccess": False}, "both be false"),
        ({"publicAccessCidrs": ["10.0.0.0/8"]}, "not allowed"),
    ],
)
def test_a_bad_vpc_configuration_is_refused(rig, network, overrides, message):
    request = cluster_request(rig, network)
    request["resourcesVpcConfig"].update(overrides)
    with refused(message):
        rig.client("eks").create_cluster(**request)


@pytest.mark.parametrize(
    ("zones", "message"),
    [(["us-east-1a"], "two different AZs"), (["us-east-1a", "us-east-1e"], "in us-east-1e")],
)
def test_one_zone_or_a_barred_zone_is_refused(rig, zones, message):
    with refused(message):
        rig.client("eks").create_cluster(
            **cluster_request(rig, existing.create_network(rig, zones))
        )


def test_the_role_needs_the_cluster_policy(rig, network):
    role = existing.create_service_role(rig, unique("bare"), "eks", [])
    with refused("lacks AmazonEKSClusterPolicy"):
        rig.client("eks").create_cluster(**cluster_request(rig, network, roleArn=role))


def test_a_name_is_taken_once(rig, network, cluster):
    with refused("already exists", "ResourceInUseException"):
        cluster.eks.create_cluster(**cluster_request(rig, network, name=cluster.name))


def test_the_zones_are_fixed_at_creation(rig, network, cluster):
    third = rig.client("ec2").create_subnet(
        VpcId=network.vpc, AvailabilityZone="us-east-1c", CidrBlock="10.0.99.0/24"
    )
    subnets = [*network.public.values(), third["Subnet"]["SubnetId"]]
    with refused("same zones"):
        cluster.configure(resourcesVpcConfig={"subnetIds": subnets})


@pytest.mark.slow
def test_versions_move_one_step_with_the_control_plane_first(rig, new_cluster):
    cluster = new_cluster(version="1.34")
    name = cluster.node_group()["nodegroupName"]
    for version in ("1.33", "1.34", "1.36"):
        with refused("Unsupported Kubernetes minor version update"):
            cluster.eks.update_cluster_version(name=cluster.name, version=version)
    with refused("does not fit a cluster"):
        cluster.update_group(name, version="1.35")
    rig.hold_clusters(True)
    try:
        cluster.eks.update_cluster_version(name=cluster.name, version="1.35")
        with refused("update in progress", "ResourceInUseException"):
            cluster.eks.update_cluster_version(name=cluster.name, version="1.35")
        with refused("update in progress", "ResourceInUseException"):
            cluster.update_group(name, version="1.35")
    finally:
        rig.hold_clusters(False)
    cluster.eks.get_waiter("cluster_active").wait(name=cluster.name, WaiterConfig=WAITER_CONFIG)
    with refused("must be updated to match cluster version 1.35", "InvalidRequestException"):
        cluster.eks.update_cluster_version(name=cluster.name, version="1.36")
    assert cluster.update_group(name, version="1.35")["status"] == "Successful"
    versions = [n["status"]["nodeInfo"]["kubeletVersion"] for n in cluster.kubectl.ready_nodes()]
    assert [version[:5] for version in versions] == ["v1.35"]


@pytest.mark.slow
def test_deletion_is_guarded_and_leaves_only_what_eks_leaves(rig, new_cluster):
    before = rig.inventory()
    logging = {"clusterLogging": [{"types": ["audit"], "enabled": True}]}
    cluster = new_cluster(deletionProtection=True, logging=logging)
    group = cluster.node_group()
    with refused("deletion protection", "InvalidRequestException"):
        cluster.eks.delete_cluster(name=cluster.name)
    cluster.configure(deletionProtection=False)
    with refused("has nodegroups", "ResourceInUseException"):
        cluster.eks.delete_cluster(name=cluster.name)
    cluster.delete_group(group["nodegroupName"])
    cluster.eks.delete_cluster(name=cluster.name)

    left = {line for line in rig.inventory() - before if not line.startswith("role")}
    assert left == {
        f"instance-profile {group['nodeRole'].split('/')[-1]}",
        f"log-group /aws/eks/{cluster.name}/cluster",
    }
    assert "refused" in cluster.kubectl.attempt("get", "nodes").stderr


def test_two_empty_lists_remove_the_remote_networks(cluster):
    nodes, pods = [{"cidrs": ["10.80.0.0/16"]}], [{"cidrs": ["10.85.0.0/16"]}]
    cluster.configure(remoteNetworkConfig={"remoteNodeNetworks": nodes})
    cluster.configure(remoteNetworkConfig={"remotePodNetworks": pods})
    assert cluster.describe()["remoteNetworkConfig"]["remoteNodeNetworks"] == nodes
    with refused("need remote node networks"):
        cluster.configure(remoteNetworkConfig={"remoteNodeNetworks": []})
    cluster.configure(remoteNetworkConfig={"remoteNodeNetworks": [], "remotePodNetworks": []})
    assert "remoteNetworkConfig" not in cluster.describe()
