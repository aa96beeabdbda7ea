"""Everything that the accounts hold, as lines that tests compare before `up` and after `down`."""

from collections.abc import Iterator

from .cloud import Cloud
from .moto_fixes import placement
from .place import Place


def list_resources(cloud: Cloud) -> list[str]:
    lines = {f"eks-cluster {cluster.name}" for cluster in cloud.clusters}
    for place in cloud.places:
        for source in (_network, _compute, _identity, _storage):
            lines.update(source(place))
    return sorted(lines)


def _network(place: Place) -> Iterator[str]:
    ec2 = place.ec2
    # The default VPC appears with a region's first call, which may come after the baseline.
    default_vpc = ec2.default_vpc.id
    owned = {
        "subnet": ec2.describe_subnets(),
        "route-table": ec2.route_tables.values(),
        "security-group": ec2.describe_security_groups(),
        "internet-gateway": ec2.internet_gateways.values(),
        "nat-gateway": [nat for nat in ec2.nat_gateways.values() if nat.state != "deleted"],
        "vpc-endpoint": [end for end in ec2.vpc_end_points.values() if end.state != "deleted"],
        "vpc": [vpc for vpc in ec2.vpcs.values() if vpc.id != default_vpc],
    }
    for kind, resources in owned.items():
        for resource in resources:
            if getattr(resource, "vpc_id", None) == default_vpc and (
                kind != "security-group" or resource.name == "default"
            ):
                continue
            yield f"{kind} {resource.id}"
            # Tags and rules also get added to networks that somebody else owns.
            for tag in resource.get_tags():
                yield f"tag {resource.id} {tag['key']}"
            if kind == "security-group":
                for rule in (*resource.ingress_rules, *resource.egress_rules):
                    yield f"security-group-rule {resource.id} {rule.id}"
    yield from (f"network-interface {each}" for each in ec2.enis)
    yield from (f"egress-only-gateway {each}" for each in ec2.egress_only_internet_gateways)
    yield from (f"elastic-ip {address.allocation_id}" for address in ec2.addresses)
    balancing = place.backend("elbv2")
    yield from (f"load-balancer {balancer.name}" for balancer in balancing.load_balancers.values())
    for group in balancing.target_groups.values():
        yield f"target-group {group.name}"
        yield from (f"target {group.name} {target}" for target in group.targets)
    yield from (f"hosted-zone {zone.name}" for zone in place.backend("route53").zones.values())


def _compute(place: Place) -> Iterator[str]:
    ec2 = place.ec2
    yield from (f"instance {instance.id}" for instance in place.running_instances())
    yield from (f"volume {volume}" for volume in ec2.volumes)
    yield from (f"placement-group {name}" for name in placement.groups(ec2))
    yield from (f"key-pair {name}" for name in ec2.key_pairs)
    yield from (f"launch-template {name}" for name in ec2.launch_template_name_to_ids)
    yield from (f"auto-scaling-group {name}" for name in place.autoscaling.autoscaling_groups)


def _identity(place: Place) -> Iterator[str]:
    iam = place.iam
    for role in iam.roles.values():
        yield f"role {role.name}"
        yield from (
            f"role-policy {role.name} {p}" for p in (*role.policies, *role.managed_policies)
        )
    yield from (f"policy {arn}" for arn in iam.managed_policies if ":iam::aws:" not in arn)
    yield from (f"instance-profile {name}" for name in iam.instance_profiles)
    yield from (f"oidc-provider {arn}" for arn in iam.open_id_providers)


def _storage(place: Place) -> Iterator[str]:
    for key in place.backend("kms").keys.values():
        # A service creates its own default key at first use, and nobody can remove it.
        if any(alias.startswith("alias/aws/") for alias in key.aliases):
            continue
        # Scheduling its deletion is the most that anybody can do to a key.
        if key.key_state != "PendingDeletion":
            yield f"kms-key {key.id}"
        yield from (f"kms-alias {alias}" for alias in key.aliases)
    yield from (f"bucket {name}" for name in place.backend("s3").buckets)
    yield from (f"table {name}" for name in place.backend("dynamodb").tables)
    yield from (f"log-group {name}" for name in place.backend("logs").groups)
    yield from (f"queue {name}" for name in place.backend("sqs").queues)
    buses = place.backend("events").event_buses.values()
    yield from (f"event-rule {name}" for bus in buses for name in bus.rules)
