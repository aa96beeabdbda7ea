"""Credentials of a hub account, with a role to deploy in and rules for the names in IAM."""

import pytest

from rigs.aws.environment import OTHER_ACCOUNT
from tests.e2e import checks

pytestmark = pytest.mark.slow

NAME = "thrift.example.com"


@pytest.fixture(scope="module")
def hub(rig):
    return rig.create_user("pipeline", OTHER_ACCOUNT)


def test_kops_works_in_the_role(project, rig, hub):
    role = rig.create_role_for("terraform", hub)
    rig.client("ec2").create_key_pair(KeyName="thrift-operations")
    rig.limit_sessions(60)
    project.enforce_policies()
    project.extend(
        "kops-spot",
        {
            "aws": {"assumeRole": role, "iamPath": "/team/", "namePrefix": "acme-"},
            "state": {"bucket": "thrift-state", "create": True},
            "access": [{"principal": role, "role": "admin"}],
        },
    )
    known = len(rig.calls())
    project.run("up", "--yes", identity=hub)
    rig.limit_sessions(3600)
    calls = rig.calls()[known:]
    assert {call["action"] for call in calls if call["caller"] == hub.arn} == {"AssumeRole"}
    assert project.role(f"nodes.{NAME}").startswith(f"acme-{NAME}-")
    checks.assert_is_admin(project.kubectl(hub, project.directory / NAME / "kubeconfig"))


def test_a_prefix_also_moves_the_state_of_the_bucket_itself(project, rig, hub):
    project.change({"state": {"prefix": "prod"}})
    project.run("up", "--yes", identity=hub)
    moved = {f"prod/{NAME}/{root}.tfstate" for root in ("state", "infra")}
    assert moved <= checks.keys(rig, "thrift-state")
    project.run("plan", "--exit-code", identity=hub)


def test_down_works_in_the_role(project, hub):
    assert project.run_json("down", "--yes", identity=hub)["leftOver"] == []
