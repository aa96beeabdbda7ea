"""Credentials of a hub account, a role to deploy in, and a state with its own role and key."""

import json

import pytest

from rigs.aws.environment import OTHER_ACCOUNT
from rigs.aws.existing import create_bucket
from tests.e2e import checks
from tests.e2e.report import statuses, warnings

pytestmark = pytest.mark.slow

BUCKET = "acme-tfstate"


@pytest.fixture(scope="module")
def hub(rig):
    return rig.create_user("pipeline", OTHER_ACCOUNT)


@pytest.fixture(scope="module")
def roles(rig, hub):
    return {name: rig.create_role_for(name, hub) for name in ("terraform", "tfstate", "tfstate-2")}


def stored(rig, key):
    """The object's KMS key, and the types of its resources."""
    answer = rig.client("s3").get_object(Bucket=BUCKET, Key=key)
    resources = json.load(answer["Body"])["resources"]
    return answer.get("SSEKMSKeyId"), {resource["type"] for resource in resources}


def test_up_works_in_the_roles_and_outlasts_their_sessions(project, rig, hub, roles):
    create_bucket(rig, BUCKET)
    rig.reserve_bucket(BUCKET, [roles["tfstate"], rig.deployer.arn])
    rig.limit_sessions(45)
    key = rig.create_key()
    project.enforce_policies()
    project.extend(
        "eks-aws-auth",
        {
            "aws": {"assumeRole": roles["terraform"], "iamPath": "/team/", "namePrefix": "acme-"},
            "state": {"bucket": BUCKET, "prefix": "prod", "role": roles["tfstate"], "kmsKey": key},
            "access": [{"principal": roles["terraform"], "role": "admin"}],
        },
    )
    project.record_baseline()
    known = len(rig.calls())
    report = project.run_json("up", "--yes", identity=hub)
    rig.limit_sessions(3600)
    assert statuses(report) == {"infra": "applied", "kubernetes": "applied"}
    calls = rig.calls()[known:]
    assert {call["action"] for call in calls if call["caller"] == hub.arn} == {"AssumeRole"}

    assert checks.keys(rig, BUCKET) == {
        "prod/legacy/infra.tfstate",
        "prod/legacy/kubernetes.tfstate",
    }
    assert stored(rig, "prod/legacy/infra.tfstate")[0] == key
    iam = rig.client("iam")
    created = [it for it in iam.list_roles()["Roles"] if it["Arn"] not in roles.values()]
    created += iam.list_instance_profiles()["InstanceProfiles"]
    assert len(created) >= 3
    assert [it["Arn"] for it in created if "/team/acme-legacy-" not in it["Arn"]] == []
    checks.assert_is_admin(project.kubectl(hub, project.directory / "legacy/kubeconfig"))
    project.run("status", identity=hub)


def test_a_caller_that_the_role_does_not_trust_is_told_so(project, stranger):
    error = project.refusal("doctor", identity=stranger)
    assert (error["code"], "cannot assume" in error["message"]) == ("credentials", True)


def test_the_roles_of_a_running_cluster_keep_their_names(project, hub):
    with project.changed({"aws": {"iamPath": "/other/"}}):
        assert project.refusal("up", "--yes", identity=hub)["code"] == "impossible-change"


def test_a_new_prefix_and_role_move_the_state(project, rig, hub, roles):
    rig.reserve_bucket(BUCKET, [roles["tfstate"], roles["tfstate-2"], rig.deployer.arn])
    project.change({"state": {"prefix": "eks/prod", "role": roles["tfstate-2"]}})
    report = project.run_json("up", "--yes", identity=hub)
    assert "aws_eks_cluster" in stored(rig, "eks/prod/legacy/infra.tfstate")[1]
    assert "kubernetes_config_map_v1" in stored(rig, "eks/prod/legacy/kubernetes.tfstate")[1]
    [warning] = warnings(report, "left-over")
    assert warning.endswith("as prod/legacy/infra.tfstate and prod/legacy/kubernetes.tfstate")


def test_a_new_key_encrypts_the_state_where_it_is(project, rig, hub):
    key = rig.create_key()
    project.change({"state": {"kmsKey": key}})
    report = project.run_json("up", "--yes", "--engine", "terraform", identity=hub)
    assert warnings(report, "left-over") == []
    for root in "infra", "kubernetes":
        assert stored(rig, f"eks/prod/legacy/{root}.tfstate")[0] == key


def test_the_state_can_go_back_to_no_role(project, rig, hub, roles):
    allowed = {"Effect": "Allow", "Principal": {"AWS": [hub.arn, roles["tfstate-2"]]}}
    allowed |= {"Action": "s3:*", "Resource": f"arn:aws:s3:::{BUCKET}*"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [allowed]})
    rig.client("s3").put_bucket_policy(Bucket=BUCKET, Policy=policy)
    project.change({"state": {"prefix": None, "role": None}})
    project.run("up", "--yes", "--engine", "terraform", identity=hub)
    assert "aws_eks_cluster" in stored(rig, "legacy/infra.tfstate")[1]


def test_the_state_moves_to_backends_of_the_users_own(project, rig, hub):
    for root in "infra", "kubernetes":
        (project.directory / f"legacy/{root}/backend.tf").write_text(
            f'terraform {{\n  backend "s3" {{\n    bucket = "{BUCKET}"\n'
            f'    key    = "own/{root}"\n    region = "{rig.region}"\n  }}\n}}\n'
        )
    project.change({"state": None})
    # The printed policy does not cover such a backend.
    project.finish(project.start("up", "--yes", identity=hub))
    assert "aws_eks_cluster" in stored(rig, "own/infra")[1]
    project.finish(project.start("plan", "--exit-code", identity=hub))


def test_down_leaves_nothing(project, hub):
    project.finish(project.start("down", "--yes", identity=hub))
    # The second key is the test's own.
    assert [line.split()[0] for line in project.orphans()] == ["kms-key"]
