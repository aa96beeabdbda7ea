"""The API's network load balancer, its target groups and its DNS record."""

import hashlib
from functools import partial

from rigs.aws.errors import Json

from ..errors import KopsError
from ..model import Cluster, tag_list
from ..run import Run
from .shared import PUBLIC
from .update import Update


def name_of(cluster: Cluster, prefix: str) -> str:
    return (
        f"{prefix}-{cluster.short_name}"[:25]
        + hashlib.sha256(cluster.name.encode()).hexdigest()[:6]
    )


def api(update: Update) -> list[str]:
    """Returns the target groups' ARNs; in a dry run, the name of one that is still to come."""
    cluster, elb = update.cluster, update.run.aws("elbv2")
    zone = find_zone(update.run, cluster) if cluster.uses_dns else None
    is_public = cluster.get("api.loadBalancer.type") == "Public"
    by_zone = {
        subnet["zone"]: subnet["id"]
        for subnet in cluster.subnets.values()
        if (subnet["type"] in PUBLIC) == is_public
    }
    task, name = f"NetworkLoadBalancer/api.{cluster.name}", name_of(cluster, "api")
    if not by_zone:
        update.fail(task, "Field is required: SubnetMappings")

    def find() -> Json | None:
        balancers = elb.describe_load_balancers()["LoadBalancers"]
        return next((each for each in balancers if each["LoadBalancerName"] == name), None)

    wanted: Json = {
        "Scheme": "internet-facing" if is_public else "internal",
        "SecurityGroups": [cluster.get("api.loadBalancer.securityGroupOverride")],
    }
    if (found := find()) and found["Scheme"] != wanted["Scheme"]:
        update.fail(task, "Field cannot be changed: Scheme")

    subnets = sorted(by_zone.values())

    def apply() -> None:
        if found:
            arn, groups = found["LoadBalancerArn"], wanted["SecurityGroups"]
            elb.set_security_groups(LoadBalancerArn=arn, SecurityGroups=groups)
            if subnets != _subnets_of(found):
                elb.set_subnets(LoadBalancerArn=arn, Subnets=subnets)
            return
        tags = tag_list(cluster.owned_tags(f"api.{cluster.name}"))
        elb.create_load_balancer(Name=name, Type="network", Subnets=subnets, Tags=tags, **wanted)

    live = found and {**found, "SubnetMappings": _subnets_of(found)}
    update.sync(task, live, {**wanted, "SubnetMappings": subnets}, apply)
    balancer = find()
    if zone:
        _record(update, zone, balancer)
    elif balancer:
        # It has an address in each subnet. A dry run knows only those that exist.
        update.surroundings["apiAddresses"] = _subnets_of(balancer)
    ports = {"tcp": 443} if zone else {"tcp": 443, "kops-controller": 3988}
    return [_target_group(update, balancer, *each) for each in ports.items()]


def _subnets_of(balancer: Json) -> list[str]:
    return sorted(each["SubnetId"] for each in balancer["AvailabilityZones"])


def _target_group(update: Update, balancer: Json | None, prefix: str, port: int) -> str:
    cluster, elb = update.cluster, update.run.aws("elbv2")
    name = name_of(cluster, prefix)
    found = [
        g for g in elb.describe_target_groups()["TargetGroups"] if g["TargetGroupName"] == name
    ]
    wanted = {"Port": port, "Protocol": "TCP"}

    def create() -> None:
        assert balancer
        tags = tag_list(cluster.owned_tags(name))
        created = elb.create_target_group(
            Name=name, VpcId=cluster.get("networkID"), Tags=tags, **wanted
        )
        found.extend(created["TargetGroups"])
        forward = {"Type": "forward", "TargetGroupArn": found[0]["TargetGroupArn"]}
        elb.create_listener(
            LoadBalancerArn=balancer["LoadBalancerArn"], DefaultActions=[forward], **wanted
        )

    update.sync(f"TargetGroup/{name}", found[0] if found else None, wanted, create)
    return str(found[0]["TargetGroupArn"]) if found else name


def find_zone(run: Run, cluster: Cluster) -> str:
    """By id or name, or else the longest one that the cluster's name ends in."""
    wanted = cluster.get("dnsZone", "").rstrip(".")
    is_private = cluster.get("topology.dns.type") == "Private"
    zones = {
        zone["Id"].split("/")[-1]: zone["Name"].rstrip(".")
        for zone in run.aws("route53").list_hosted_zones()["HostedZones"]
        if zone["Config"]["PrivateZone"] == is_private
    }
    matches = [
        (len(name), zone)
        for zone, name in zones.items()
        if f".{cluster.name}".endswith(f".{name}") and wanted in ("", zone, name)
    ]
    if not matches:
        raise KopsError(f'cannot find DNS Zone "{wanted}" for {cluster.name}')
    return str(max(matches)[1])


def records(run: Run, cluster: Cluster, zone: str) -> list[Json]:
    listed = run.aws("route53").list_resource_record_sets(HostedZoneId=zone)["ResourceRecordSets"]
    return [each for each in listed if each["Name"] == f"api.{cluster.name}."]


def change_record(run: Run, zone: str, action: str, record: Json) -> None:
    batch = {"Changes": [{"Action": action, "ResourceRecordSet": record}]}
    run.aws("route53").change_resource_record_sets(HostedZoneId=zone, ChangeBatch=batch)


def _record(update: Update, zone: str, balancer: Json | None) -> None:
    name = f"api.{update.cluster.name}"
    alias = balancer and {
        "DNSName": balancer["DNSName"],
        "HostedZoneId": balancer["CanonicalHostedZoneId"],
        "EvaluateTargetHealth": False,
    }
    record = {"Name": f"{name}.", "Type": "A", "AliasTarget": alias}
    found: Json | None = {} if records(update.run, update.cluster, zone) else None
    update.sync(
        f"DNSName/{name}", found, {}, partial(change_record, update.run, zone, "UPSERT", record)
    )
