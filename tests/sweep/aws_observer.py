"""What the AWS rig shows of a cluster: the harm that a run did, and everything that it holds."""

import re
from collections import Counter
from contextlib import contextmanager
from ipaddress import ip_network

from tests.sweep.tables import leaves

#: The kinds in the rig's inventory that the spec cannot bring back.
IRREPLACEABLE = ("bucket", "elastic-ip", "hosted-zone", "kms-key", "log-group", "table")
ESSENTIAL_ADDONS = ("coredns", "kube-proxy", "vpc-cni", "aws-ebs-csi-driver")
#: That of every case.
VPC = ip_network("10.0.0.0/16")
#: Ids, and the suffixes of generated names.
GENERATED = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{8,}|:\d{4,5}$")
#: Fields that differ between two resources with the same settings.
INCIDENTAL = re.compile(
    r"Arn$|ARN$|At$|Time$|^(Instances|resources|certificateAuthority|identity|Version"
    r"|AvailableIpAddressCount|endpoint|health|clientRequestToken)$"
)


def _all(client, operation, key, **parameters):
    pages = client.get_paginator(operation).paginate(**parameters)
    return [item for page in pages for item in page[key]]


class Observer:
    def __init__(self, rig):
        self._rig = rig
        self._ec2, self._eks, self._iam = map(rig.client, ("ec2", "eks", "iam"))
        self._scaling, self._logs = map(rig.client, ("autoscaling", "logs"))

    @contextmanager
    def observing(self, seen):
        """Adds to `seen` a pair of an impact and its evidence for each thing that happened."""
        rig = self._rig
        calls, events = len(rig.calls()), len(rig.events())
        held, days, lifelines = rig.inventory(), self._retention(), self._lifelines()
        addons = self._addon_pods()
        yield
        rig.wait_for_node_deletions()
        for line in held - rig.inventory():
            if line.split()[0] in IRREPLACEABLE:
                seen.append(("data-loss", f"{line} was deleted"))
        for name, after in self._retention().items():
            if after < days.get(name, after):
                seen.append(("data-loss", f"{name} keeps its logs for fewer days"))
        for user, now in self._lifelines().items():
            seen.extend(
                ("outage", f"{user} lost {each}") for each in lifelines.get(user, now) - now
            )
        for name, now in self._addon_pods().items():
            if addons.get(name, now) != now:
                seen.append(("restart", f"EKS rolls the pods of {name}"))
        seen.extend(_harm_of_calls(rig.calls()[calls:]))
        seen.extend(_harm_of_events(rig.events()[events:]))
        broken = [each for each in rig.instances() if each["group"] and each["problem"]]
        seen.extend(("outage", f"{each['group']}: {each['problem']}") for each in broken)

    def _retention(self):
        groups = _all(self._logs, "describe_log_groups", "logGroups")
        return {each["logGroupName"]: each.get("retentionInDays", float("inf")) for each in groups}

    def _groups(self):
        return _all(self._scaling, "describe_auto_scaling_groups", "AutoScalingGroups")

    def _lifelines(self):
        """What each node, scaling group and service account depends on, by its name."""
        rules = self._ec2.describe_security_group_rules()["SecurityGroupRules"]
        tables = self._ec2.describe_route_tables()["RouteTables"]
        found, nodes = {}, set()
        for group in self._groups():
            found[group["AutoScalingGroupName"]] = set(group["TargetGroupARNs"])
            nodes.update(each["InstanceId"] for each in group["Instances"])
        for reservation in self._ec2.describe_instances()["Reservations"]:
            for instance in reservation["Instances"]:
                if instance["InstanceId"] in nodes:
                    found[instance["InstanceId"]] = {
                        *_open_ports(instance, rules),
                        *_routes(instance, tables),
                    }
        return found | dict(self._permissions_of_pods())

    def _permissions_of_pods(self):
        for cluster in _all(self._eks, "list_clusters", "clusters"):
            named = {"clusterName": cluster}
            for each in _all(self._eks, "list_pod_identity_associations", "associations", **named):
                if each["namespace"] != "kube-system":
                    answer = self._eks.describe_pod_identity_association(
                        associationId=each["associationId"], **named
                    )
                    role = answer["association"]["roleArn"].rpartition("/")[2]
                    policies = self._iam.list_attached_role_policies(RoleName=role)
                    names = {policy["PolicyName"] for policy in policies["AttachedPolicies"]}
                    yield f"{each['namespace']}/{each['serviceAccount']}", names

    def _addon_pods(self):
        """No add-on runs in the rig, so this gives what its pods would be made from."""
        fields = ("addonVersion", "configurationValues", "serviceAccountRoleArn")
        return {
            each["addonName"]: [each.get(field) or None for field in fields]
            for kind, each in self._eks_resources()
            if kind == "addon"
        }

    def _eks_resources(self):
        eks = self._eks
        for cluster in _all(eks, "list_clusters", "clusters"):
            named = {"clusterName": cluster}
            described = eks.describe_cluster(name=cluster)["cluster"]
            yield "cluster", described
            for name in _all(eks, "list_nodegroups", "nodegroups", **named):
                yield "nodegroup", eks.describe_nodegroup(nodegroupName=name, **named)["nodegroup"]
            for name in _all(eks, "list_addons", "addons", **named):
                yield "addon", eks.describe_addon(addonName=name, **named)["addon"]
            if described["accessConfig"]["authenticationMode"] == "CONFIG_MAP":
                continue
            for arn in _all(eks, "list_access_entries", "accessEntries", **named):
                entry = eks.describe_access_entry(principalArn=arn, **named)["accessEntry"]
                yield "access-entry", entry

    def inventory(self):
        """The rig's inventory, and the settings that Terraform might leave as they are."""
        # terrakeel never deletes a bucket that it created for a state.
        lines = [line for line in self._rig.inventory() if "sweep-new-state" not in line]
        subnets = self._ec2.describe_subnets()["Subnets"]
        described = [
            *self._eks_resources(),
            *(("scaling-group", each) for each in self._groups()),
            *(("subnet", each) for each in subnets if not each["DefaultForAz"]),
        ]
        for kind, resource in described:
            lines += (f"{kind} {line}" for line in _settings(resource))
        return lines


def without_ids(lines):
    return Counter(GENERATED.sub("*", line) for line in lines)


def _settings(resource):
    for path, value in leaves(resource).items():
        is_template_version = path == ("launchTemplate", "version")
        # The provider empties an add-on's configuration by sending `{}`.
        if (
            value
            and value != "{}"
            and not is_template_version
            and not any(map(INCIDENTAL.search, path))
        ):
            for item in value if isinstance(value, list) else [value]:
                yield f"{'.'.join(path)} {item}"


def _open_ports(instance, rules):
    """Those that a CIDR may reach. The cluster's own traffic goes by security group."""
    groups = {each["GroupId"] for each in instance["SecurityGroups"]}
    for rule in rules:
        is_open = rule["GroupId"] in groups and not rule["IsEgress"] and "CidrIpv4" in rule
        if is_open and not _is_for_api_clients(rule, instance):
            yield f"{rule['IpProtocol']} {rule.get('FromPort')} from {rule['CidrIpv4']}"


def _is_for_api_clients(rule, instance):
    """No workload notices who may reach a kops control plane node's API from outside the VPC."""
    is_control_plane = any(tag["Key"] == "k8s.io/role/control-plane" for tag in instance["Tags"])
    is_api = (rule["IpProtocol"], rule.get("FromPort"), rule.get("ToPort")) == ("tcp", 443, 443)
    return is_control_plane and is_api and not ip_network(rule["CidrIpv4"]).overlaps(VPC)


def _routes(instance, tables):
    for table in tables:
        if any(each.get("SubnetId") == instance["SubnetId"] for each in table["Associations"]):
            for route in table["Routes"]:
                target = route.get("NatGatewayId") or route.get("GatewayId")
                yield f"the route to {route.get('DestinationCidrBlock', 'IPv6')} by {target}"


def _harm_of_calls(calls):
    for call in calls:
        action, parameters = call["action"], call.get("parameters", {})
        if call["service"] != "eks" or call["status"] != 200:
            continue
        if action == "DeleteCluster":
            yield "data-loss", "the cluster was deleted"
        if action == "DeleteFargateProfile":
            yield "outage", "a Fargate profile was deleted"
        if action == "DeleteAddon" and parameters["addonName"] in ESSENTIAL_ADDONS:
            yield "outage", f"{parameters['addonName']} was deleted"


def _harm_of_events(events):
    for event in events:
        if event["kind"] == "instance-terminated" and event["group"]:
            if event["pods"]:
                yield "outage", f"a node of {event['group']} went with {event['pods']} on it"
            yield "restart", f"a node of {event['group']} was terminated"
        if event["kind"] == "node-not-ready":
            yield "outage", f"{event['instance']} stopped being Ready: {event['problem']}"
