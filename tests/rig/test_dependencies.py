"""EC2 refuses to delete a part of a network that is in use, and deletes it once it is free."""

import pytest

from rigs.aws import existing
from tests.rig.support import AL2023, parameter, refused, unique

ZONE = "us-east-1a"


@pytest.fixture
def network(rig):
    return existing.create_network(rig, [ZONE, "us-east-1b"])


def in_use():
    return refused("depend|mapped public", "DependencyViolation")


def interface(rig, subnet, group):
    ec2 = rig.client("ec2")
    created = ec2.create_network_interface(SubnetId=subnet, Groups=[group])["NetworkInterface"]
    return lambda: ec2.delete_network_interface(NetworkInterfaceId=created["NetworkInterfaceId"])


def launch(rig, subnet, group):
    [created] = rig.client("ec2").run_instances(
        ImageId=parameter(rig, f"{AL2023}/image_id"),
        InstanceType="m6i.large",
        MinCount=1,
        MaxCount=1,
        SubnetId=subnet,
        SecurityGroupIds=[group],
    )["Instances"]
    return created["InstanceId"]


def instance(rig, subnet, group):
    created = launch(rig, subnet, group)
    return lambda: rig.client("ec2").terminate_instances(InstanceIds=[created])


def load_balancer(rig, subnet, group):
    elb = rig.client("elbv2")
    [created] = elb.create_load_balancer(
        Name=unique("web"), Type="network", Subnets=[subnet], SecurityGroups=[group]
    )["LoadBalancers"]
    return lambda: elb.delete_load_balancer(LoadBalancerArn=created["LoadBalancerArn"])


def endpoint(rig, subnet, group):
    ec2 = rig.client("ec2")
    created = ec2.create_vpc_endpoint(
        VpcId=ec2.describe_subnets(SubnetIds=[subnet])["Subnets"][0]["VpcId"],
        VpcEndpointType="Interface",
        ServiceName="com.amazonaws.us-east-1.sts",
        SubnetIds=[subnet],
        SecurityGroupIds=[group],
    )["VpcEndpoint"]
    return lambda: ec2.delete_vpc_endpoints(VpcEndpointIds=[created["VpcEndpointId"]])


@pytest.mark.parametrize("create", [interface, instance, load_balancer, endpoint])
def test_a_subnet_and_a_group_are_held_by(rig, network, create):
    ec2, subnet = rig.client("ec2"), network.private[ZONE]
    group = existing.create_security_group(rig, network, "held")
    delete = create(rig, subnet, group)

    with in_use():
        ec2.delete_subnet(SubnetId=subnet)
    with in_use():
        ec2.delete_security_group(GroupId=group)
    delete()
    ec2.delete_subnet(SubnetId=subnet)
    ec2.delete_security_group(GroupId=group)


@pytest.mark.parametrize("direction", ["ingress", "egress"])
def test_a_group_is_held_by_another_groups_rule_and_not_by_its_own(rig, network, direction):
    ec2 = rig.client("ec2")
    held, other = (existing.create_security_group(rig, network, name) for name in ("held", "other"))
    rule = {"IpPermissions": [{"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": held}]}]}
    for group in held, other:
        getattr(ec2, f"authorize_security_group_{direction}")(GroupId=group, **rule)

    with in_use():
        ec2.delete_security_group(GroupId=held)
    getattr(ec2, f"revoke_security_group_{direction}")(GroupId=other, **rule)
    ec2.delete_security_group(GroupId=held)


@pytest.mark.parametrize("create", [instance, load_balancer])
def test_an_internet_gateway_is_held_by_the_public_address_of(rig, network, create):
    ec2 = rig.client("ec2")
    in_vpc = [{"Name": "attachment.vpc-id", "Values": [network.vpc]}]
    [gateway] = ec2.describe_internet_gateways(Filters=in_vpc)["InternetGateways"]
    attachment = {"InternetGatewayId": gateway["InternetGatewayId"], "VpcId": network.vpc}
    delete = create(rig, network.public[ZONE], existing.create_security_group(rig, network, "web"))

    with in_use():
        ec2.detach_internet_gateway(**attachment)
    delete()
    ec2.detach_internet_gateway(**attachment)


def test_a_vpc_is_held_by_a_group_and_by_a_gateway(rig):
    ec2 = rig.client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    group = ec2.create_security_group(GroupName="left", Description="left", VpcId=vpc)["GroupId"]
    with in_use():
        ec2.delete_vpc(VpcId=vpc)
    ec2.delete_security_group(GroupId=group)
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    with in_use():
        ec2.delete_vpc(VpcId=vpc)
    ec2.detach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    ec2.delete_vpc(VpcId=vpc)


def test_an_interface_that_was_attached_later_outlives_its_instance(rig, network):
    ec2, subnet = rig.client("ec2"), network.private[ZONE]
    machine = launch(rig, subnet, existing.create_security_group(rig, network, "nodes"))
    created = ec2.create_network_interface(SubnetId=subnet)["NetworkInterface"]
    named = {"NetworkInterfaceId": created["NetworkInterfaceId"]}
    ec2.attach_network_interface(**named, InstanceId=machine, DeviceIndex=1)

    with refused("in use", "InvalidParameterValue"):
        ec2.delete_network_interface(**named)
    ec2.terminate_instances(InstanceIds=[machine])
    with in_use():
        ec2.delete_subnet(SubnetId=subnet)
    ec2.delete_network_interface(**named)
    ec2.delete_subnet(SubnetId=subnet)


@pytest.mark.slow
def test_eks_holds_its_subnets_and_leaves_a_group_that_is_in_use(rig, network, new_cluster):
    ec2, cluster = rig.client("ec2"), new_cluster(network)
    config = cluster.describe()["resourcesVpcConfig"]
    subnet, other = config["subnetIds"][:2]
    interface(rig, other, config["clusterSecurityGroupId"])

    with in_use():
        ec2.delete_subnet(SubnetId=subnet)
    cluster.eks.delete_cluster(name=cluster.name)
    ec2.delete_subnet(SubnetId=subnet)
    assert f"security-group {config['clusterSecurityGroupId']}" in rig.inventory()


def test_a_modified_rule_holds_its_new_group_and_frees_the_old_one(rig, network):
    ec2 = rig.client("ec2")
    owner, old, new = (existing.create_security_group(rig, network, name) for name in "abc")
    permission = {"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": old}]}
    created = ec2.authorize_security_group_ingress(GroupId=owner, IpPermissions=[permission])
    change = {
        "SecurityGroupRuleId": created["SecurityGroupRules"][0]["SecurityGroupRuleId"],
        "SecurityGroupRule": {"IpProtocol": "-1", "ReferencedGroupId": new},
    }

    ec2.modify_security_group_rules(GroupId=owner, SecurityGroupRules=[change])

    ec2.delete_security_group(GroupId=old)
    with in_use():
        ec2.delete_security_group(GroupId=new)
