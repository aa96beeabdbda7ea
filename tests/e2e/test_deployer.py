"""The deployer's policies for every spec, against AWS's service authorization reference."""

import json
import re
import subprocess

import pytest

from rigs.aws.authorization import policy, reference
from rigs.aws.iam import as_list
from rigs.paths import REPOSITORY
from tests.e2e.project import BINARY

SPECS = [
    *REPOSITORY.glob("examples/eks-*.yaml"),
    *REPOSITORY.glob("examples/kops-*.yaml"),
    *REPOSITORY.glob("tests/cli/eks/specs/*.yaml"),
    *REPOSITORY.glob("tests/cli/kops/specs/*.yaml"),
]
#: Any action may be tested for these.
GLOBAL_KEYS = {"aws:RequestedRegion"}
#: It takes no resource, and works only with the token of a session that the caller has started.
DATA_CHANNEL = "ssmmessages:OpenDataChannel"
#: With `api.tunnel`, a plan reaches the API through a session.
TUNNEL = {DATA_CHANNEL, "ssm:StartSession", "ssm:ResumeSession", "ssm:TerminateSession"}


def statements(*options):
    for spec in SPECS:
        command = [BINARY, "explain", "deployer", spec, "--format", "json", *options]
        printed = subprocess.run(command, capture_output=True, check=True).stdout
        yield from policy.statements(json.loads(printed)["policies"])


def pairs(statement):
    actions, resources = as_list(statement["Action"]), as_list(statement["Resource"])
    return [(action, resource) for action in actions for resource in resources]


def may_match(resource, form):
    """Whether they agree on the service, and as far as both are fixed text."""
    if resource == "*":
        return True
    ours, theirs = resource.split(":", 5), form.split(":", 5)
    starts = [re.split(r"[*?$]", parts[5])[0] for parts in (ours, theirs)]
    return ours[2] == theirs[2] and max(starts).startswith(min(starts))


@pytest.fixture(scope="module")
def granted():
    return list(statements())


def test_each_action_exists_and_takes_its_resources(granted):
    wrong = {
        (action, resource)
        for statement in granted
        for action, resource in pairs(statement)
        if resource != "*"
        and not any(
            may_match(resource, kind["arn"]) for kind in reference.resource_types(action).values()
        )
    }
    assert wrong == set()
    actions = {action for statement in granted for action in as_list(statement["Action"])}
    assert {reference.action(each)["name"] for each in actions} == {
        each.split(":")[1] for each in actions
    }


def test_each_action_supports_its_conditions(granted):
    wrong = set()
    for statement in granted:
        keys = {
            key
            for operator, tests in statement.get("Condition", {}).items()
            for key in tests
            if not operator.endswith("IfExists")
        }
        for action, resource in pairs(statement):
            known = GLOBAL_KEYS.union(reference.action(action)["conditionKeys"])
            for kind in reference.resource_types(action).values():
                known.update(kind["keys"] if may_match(resource, kind["arn"]) else [])
            others = {re.sub(r"Tag/.*", "Tag/${TagKey}", key) for key in keys - known}
            wrong.update((action, resource, key) for key in others - known)
    assert wrong == set()


def test_nothing_may_be_changed_everywhere(granted):
    unscoped = [
        each for each in granted if each["Resource"] == "*" and each["Action"] != DATA_CHANNEL
    ]
    assert unscoped
    assert reference.resource_types(DATA_CHANNEL) == {}
    for statement in unscoped:
        if "aws:RequestTag/terrakeel/cluster" not in str(statement.get("Condition")):
            levels = {
                reference.action(each)["accessLevel"] for each in as_list(statement["Action"])
            }
            assert levels <= {"Read", "List"}, statement


def test_a_plan_may_write_only_a_lock_and_open_only_a_tunnel():
    writes = [
        (action, resource, statement.get("Condition"))
        for statement in statements("--plan-only")
        for action, resource in pairs(statement)
        if reference.action(action)["accessLevel"] not in ("Read", "List") and action not in TUNNEL
    ]
    assert {action.split(":")[0] for action, _, _ in writes} == {"s3", "dynamodb", "kms"}
    for action, resource, condition in writes:
        if action.startswith("s3:"):
            assert resource.endswith("/*.tfstate.tflock")
        elif action.startswith("kms:"):
            # AWS counts it as a write, though it only reads a release's secret.
            assert action == "kms:Decrypt"
            assert "kms:ViaService" in condition["StringLike"]
        else:
            key = condition["ForAllValues:StringLike"]["dynamodb:LeadingKeys"]
            assert key.endswith("/*.tfstate")
