"""Security groups and instance profiles as somebody would make them by hand, from kops's own."""

from rigs.aws import existing
from tests.kops.needs import RECORDED, recorded_rules


def create_groups(rig, network, recording, api_range):
    """Returns the ids, under the names that the recording uses."""
    groups = {
        name: existing.create_security_group(rig, network, name)
        for name in ("API load balancer", "control plane", "nodes")
    }
    for rule in recorded_rules(recording, [api_range]):
        if rule.direction == "ingress":
            rig.client("ec2").authorize_security_group_ingress(**request_for(rule, groups))
    return groups


def request_for(rule, groups):
    permission = {"IpProtocol": rule.protocol}
    if rule.ports != (-1, -1):
        permission.update(FromPort=rule.ports[0], ToPort=rule.ports[1])
    if rule.peer in groups:
        permission["UserIdGroupPairs"] = [{"GroupId": groups[rule.peer]}]
    else:
        permission["IpRanges"] = [{"CidrIp": rule.peer}]
    return {"GroupId": groups[rule.group], "IpPermissions": [permission]}


def create_profile(rig, name, recording, cluster):
    iam = rig.client("iam")
    existing.create_service_role(rig, name, "ec2", [])
    policy = (RECORDED / f"iam-{recording}.json").read_text()
    iam.put_role_policy(RoleName=name, PolicyName="kops", PolicyDocument=policy)
    shared = {"Key": f"kubernetes.io/cluster/{cluster}", "Value": "shared"}
    iam.tag_instance_profile(InstanceProfileName=name, Tags=[shared])
