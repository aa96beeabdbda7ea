"""Subnets and prefixes for pods, limited egress, and pools with EFA, with IAM enforced."""

import json

import pytest

from tests.e2e import checks
from tests.e2e.report import statuses

pytestmark = [pytest.mark.slow, pytest.mark.region("eu-west-1")]

ADAPTERS = {"machineTypes": ["p4d.24xlarge"], "zones": ["eu-west-1a"], "size": 1, "efa": True}
VOLUMES = {"/dev/xvdf": {"size": 500}}


def placement_groups(rig):
    return [
        each["GroupName"]
        for each in rig.client("ec2").describe_placement_groups()["PlacementGroups"]
    ]


def test_up_and_an_empty_plan(project, rig):
    network = {
        "zones": ["eu-west-1a", "eu-west-1b"],
        "podCidr": "100.64.0.0/16",
        "prefixDelegation": True,
    }
    pools = {
        "block": ADAPTERS | {"capacityBlock": "cr-0a000000000000001", "volumes": VOLUMES},
        "grouped": ADAPTERS | {"managed": False},
    }
    firewall = [{"description": "Mail", "from": "nodes", "to": "10.9.0.0/24", "ports": [25]}]
    api = {"public": False, "allow": ["10.0.0.0/16"]}
    project.enforce_policies()
    project.extend(
        "eks-minimal", {"network": network, "pools": pools, "firewall": firewall, "api": api}
    )
    project.change({"helm": {"repository": rig.chart_repository}})
    project.record_baseline()
    project.run("up", "--yes")
    assert set(statuses(project.run_json("plan", "--exit-code")).values()) == {"unchanged"}
    assert len(checks.nodes(project.inspector("minimal"))) == 2
    assert placement_groups(rig) == ["minimal-pool-grouped-private-a"]


def test_the_cni_gets_a_subnet_of_the_second_cidr_in_each_zone(rig):
    addon = rig.client("eks").describe_addon(clusterName="minimal", addonName="vpc-cni")["addon"]
    by_zone = json.loads(addon["configurationValues"])["eniConfig"]["subnets"]
    found = {}
    for zone, subnet in by_zone.items():
        [described] = rig.client("ec2").describe_subnets(SubnetIds=[subnet["id"]])["Subnets"]
        found[zone] = described["AvailabilityZone"], described["CidrBlock"]
    assert found == {
        "eu-west-1a": ("eu-west-1a", "100.64.0.0/18"),
        "eu-west-1b": ("eu-west-1b", "100.64.64.0/18"),
    }


def test_the_pod_cidr_cannot_be_removed(project):
    with project.changed({"network": {"podCidr": None}}):
        assert (
            "the running pods have their addresses in it"
            in project.refusal("up", "--yes")["message"]
        )


def test_a_pool_moves_to_another_zone_and_a_rule_that_is_only_rewritten_stays(project, rig):
    known = len(rig.calls())
    allow = {"terraform": '["10.0.0.0/16"]'}
    project.change({"pools": {"grouped": {"zones": ["eu-west-1b"]}}, "api": {"allow": allow}})
    project.run("up", "--yes")
    assert placement_groups(rig) == ["minimal-pool-grouped-private-b"]
    checks.assert_all_were_drained(rig, "minimal-pool-grouped", at_least=1)
    assert [call for call in rig.calls()[known:] if "SecurityGroupIngress" in call["action"]] == []


def test_down_leaves_nothing(project):
    project.run("down", "--yes")
    assert project.orphans() == set()
