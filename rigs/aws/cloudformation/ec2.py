"""The EC2 and Auto Scaling resources of eksctl's stacks.

Routes, rules and attachments get the ids of older stacks, which say nothing about them.
"""

from contextlib import suppress
from typing import Any

from botocore.exceptions import ClientError

from ..errors import Json
from .model import Made
from .order import Order, random_id

EVERYWHERE = {"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}


def _tagged(order: Order, resource_id: str) -> str:
    tags = [*order.tag_list, {"Key": "aws:cloudformation:stack-name", "Value": order.stack.name}]
    order.client("ec2").create_tags(Resources=[resource_id], Tags=tags)
    return resource_id


def vpc(order: Order) -> Made:
    ec2 = order.client("ec2")
    made = _tagged(order, ec2.create_vpc(**order.given("CidrBlock"))["Vpc"]["VpcId"])
    for name, value in order.given("EnableDnsHostnames", "EnableDnsSupport").items():
        ec2.modify_vpc_attribute(VpcId=made, **{name: {"Value": value}})
    return Made(made, lambda: ec2.delete_vpc(VpcId=made))


def subnet(order: Order) -> Made:
    ec2 = order.client("ec2")
    answer = ec2.create_subnet(**order.given("VpcId", "CidrBlock", "AvailabilityZone"))
    made = _tagged(order, answer["Subnet"]["SubnetId"])
    if order.get("MapPublicIpOnLaunch"):
        ec2.modify_subnet_attribute(SubnetId=made, MapPublicIpOnLaunch={"Value": True})
    return Made(made, lambda: ec2.delete_subnet(SubnetId=made))


def internet_gateway(order: Order) -> Made:
    ec2 = order.client("ec2")
    made = _tagged(order, ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"])
    return Made(made, lambda: ec2.delete_internet_gateway(InternetGatewayId=made))


def gateway_attachment(order: Order) -> Made:
    ec2 = order.client("ec2")
    ec2.attach_internet_gateway(**order.properties)
    return Made(random_id(), lambda: ec2.detach_internet_gateway(**order.properties))


def elastic_ip(order: Order) -> Made:
    ec2 = order.client("ec2")
    answer = ec2.allocate_address(**order.given("Domain"))
    allocation = {"AllocationId": _tagged(order, answer["AllocationId"])}
    return Made(answer["PublicIp"], lambda: ec2.release_address(**allocation), allocation)


def nat_gateway(order: Order) -> Made:
    ec2 = order.client("ec2")
    answer = ec2.create_nat_gateway(**order.given("AllocationId", "SubnetId"))
    made = _tagged(order, answer["NatGateway"]["NatGatewayId"])
    return Made(made, lambda: ec2.delete_nat_gateway(NatGatewayId=made))


def route_table(order: Order) -> Made:
    ec2 = order.client("ec2")
    made = _tagged(
        order, ec2.create_route_table(VpcId=order["VpcId"])["RouteTable"]["RouteTableId"]
    )
    return Made(made, lambda: ec2.delete_route_table(RouteTableId=made))


def route(order: Order) -> Made:
    ec2 = order.client("ec2")
    ec2.create_route(**order.properties)
    key = order.given("RouteTableId", "DestinationCidrBlock")
    return Made(random_id(), lambda: ec2.delete_route(**key))


def route_table_association(order: Order) -> Made:
    ec2 = order.client("ec2")
    made = ec2.associate_route_table(**order.properties)["AssociationId"]
    return Made(made, lambda: ec2.disassociate_route_table(AssociationId=made))


def endpoint(order: Order) -> Made:
    ec2 = order.client("ec2")
    request = {name: value for name, value in order.properties.items() if name != "Tags"}
    made = _tagged(order, ec2.create_vpc_endpoint(**request)["VpcEndpoint"]["VpcEndpointId"])
    return Made(made, lambda: ec2.delete_vpc_endpoints(VpcEndpointIds=[made]))


def _permission(rule: Json) -> Json:
    about = {"Description": rule["Description"]} if "Description" in rule else {}
    if "CidrIp" in rule:
        peer = {"IpRanges": [{"CidrIp": rule["CidrIp"], **about}]}
    elif "CidrIpv6" in rule:
        peer = {"Ipv6Ranges": [{"CidrIpv6": rule["CidrIpv6"], **about}]}
    else:
        group = rule.get("SourceSecurityGroupId") or rule["DestinationSecurityGroupId"]
        peer = {"UserIdGroupPairs": [{"GroupId": group, **about}]}
    ports = [] if rule["IpProtocol"] == "-1" else ["FromPort", "ToPort"]
    return {**{name: rule[name] for name in ["IpProtocol", *ports]}, **peer}


def security_group(order: Order) -> Made:
    ec2 = order.client("ec2")
    answer = ec2.create_security_group(
        GroupName=order.name("GroupName"),
        Description=order["GroupDescription"],
        VpcId=order["VpcId"],
    )
    made = _tagged(order, answer["GroupId"])
    for rule in order.get("SecurityGroupIngress", []):
        ec2.authorize_security_group_ingress(GroupId=made, IpPermissions=[_permission(rule)])
    return Made(made, lambda: ec2.delete_security_group(GroupId=made), {"GroupId": made})


def ingress_rule(order: Order) -> Made:
    ec2 = order.client("ec2")
    rule = {"GroupId": order["GroupId"], "IpPermissions": [_permission(order.properties)]}
    ec2.authorize_security_group_ingress(**rule)
    return Made(order.logical, lambda: ec2.revoke_security_group_ingress(**rule))


def egress_rule(order: Order) -> Made:
    ec2 = order.client("ec2")
    rule = {"GroupId": order["GroupId"], "IpPermissions": [_permission(order.properties)]}
    ec2.authorize_security_group_egress(**rule)
    # A group's first rule of this kind takes the place of the default one.
    with suppress(ClientError):
        ec2.revoke_security_group_egress(GroupId=order["GroupId"], IpPermissions=[EVERYWHERE])
    return Made(order.logical, lambda: ec2.revoke_security_group_egress(**rule))


def launch_template(order: Order) -> Made:
    ec2 = order.client("ec2")
    answer = ec2.create_launch_template(**order.given("LaunchTemplateName", "LaunchTemplateData"))
    made = answer["LaunchTemplate"]["LaunchTemplateId"]
    versions = {"LatestVersionNumber": 1}
    return Made(made, lambda: ec2.delete_launch_template(LaunchTemplateId=made), versions)


def _with_numbers(values: Json) -> dict[str, Any]:
    """Templates write numbers as text."""
    return {k: int(v) if isinstance(v, str) and v.isdigit() else v for k, v in values.items()}


def scaling_group(order: Order) -> Made:
    scaling, name = order.client("autoscaling"), order.name("AutoScalingGroupName")
    request = _with_numbers(order.properties)
    if policy := request.get("MixedInstancesPolicy"):
        policy["InstancesDistribution"] = _with_numbers(policy["InstancesDistribution"])
    request["Tags"] = [{**tag, "PropagateAtLaunch": True} for tag in order.tag_list]
    request["VPCZoneIdentifier"] = ",".join(order["VPCZoneIdentifier"])
    scaling.create_auto_scaling_group(**{**request, "AutoScalingGroupName": name})
    return Made(
        name, lambda: scaling.delete_auto_scaling_group(AutoScalingGroupName=name, ForceDelete=True)
    )


MAKERS = {
    "AWS::AutoScaling::AutoScalingGroup": scaling_group,
    "AWS::EC2::EIP": elastic_ip,
    "AWS::EC2::InternetGateway": internet_gateway,
    "AWS::EC2::LaunchTemplate": launch_template,
    "AWS::EC2::NatGateway": nat_gateway,
    "AWS::EC2::Route": route,
    "AWS::EC2::RouteTable": route_table,
    "AWS::EC2::SecurityGroup": security_group,
    "AWS::EC2::SecurityGroupEgress": egress_rule,
    "AWS::EC2::SecurityGroupIngress": ingress_rule,
    "AWS::EC2::Subnet": subnet,
    "AWS::EC2::SubnetRouteTableAssociation": route_table_association,
    "AWS::EC2::VPC": vpc,
    "AWS::EC2::VPCEndpoint": endpoint,
    "AWS::EC2::VPCGatewayAttachment": gateway_attachment,
}
