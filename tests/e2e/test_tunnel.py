"""A private API in an isolated VPC, to which only a session through the jump host leads."""

import signal

import pytest
import yaml

from rigs.timeouts import eventually
from tests.e2e import checks
from tests.e2e.report import codes, statuses

pytestmark = [pytest.mark.slow, pytest.mark.region("eu-west-1")]


@pytest.fixture(scope="module")
def admin(rig):
    return rig.create_role("platform-admin")


def jump_host(rig):
    running = {"Name": "instance-state-name", "Values": ["running"]}
    [reservation] = rig.client("ec2").describe_instances(Filters=[running])["Reservations"]
    return reservation["Instances"][0]


def assert_no_session_stays_open(rig):
    def sessions(kind):
        return {event["session"] for event in rig.events(kind)}

    assert sessions("session-opened")
    eventually(lambda: sessions("session-opened") == sessions("session-closed"), "their end")


def test_nothing_is_created_without_the_plugin(project, admin):
    project.extend(
        "eks-private",
        {
            "api": {"tunnel": True, "allow": None},
            "eks": {"authentication": "both"},
            "helm": {
                "repository": project.environment()["RIG_CHART_REPOSITORY"],
                "releases": {"web": {"version": "1.0.0", "namespace": "shop"}},
            },
        },
    )
    assert project.refusal("up", "--yes", identity=admin)["code"] == "tool-missing"


def test_up_and_both_providers_go_through_the_tunnel(project, rig, admin):
    project.install("session-manager-plugin", rig.hide_endpoints())
    rig.publish_chart("web", "1.0.0")
    project.enforce_policies()
    project.record_baseline()
    report = project.run_json("up", "--yes", identity=admin)
    assert statuses(report) == {"infra": "applied", "kubernetes": "applied"}
    assert report["cluster"]["endpoint"].endswith(".invalid")
    project.run("plan", "--exit-code", identity=admin)
    project.run("status", identity=admin)
    assert_no_session_stays_open(rig)


def test_the_jump_host_admits_nobody(rig):
    instance = jump_host(rig)
    assert "PublicIpAddress" not in instance
    assert instance["MetadataOptions"]["HttpTokens"] == "required"
    ids = [group["GroupId"] for group in instance["SecurityGroups"]]
    [group] = rig.client("ec2").describe_security_groups(GroupIds=ids)["SecurityGroups"]
    assert group["IpPermissions"] == []


def test_kubectl_verifies_the_clusters_name_through_the_tunnel(project, rig, admin):
    path = project.directory / "private/kubeconfig"
    cluster = yaml.safe_load(path.read_text())["clusters"][0]["cluster"]
    assert cluster.keys() == {"server", "certificate-authority-data", "proxy-url"}
    kubectl = project.kubectl(admin, path)
    assert kubectl.attempt("get", "namespaces").returncode != 0
    tunnel = project.start("tunnel", identity=admin)
    try:
        assert cluster["proxy-url"] in tunnel.stderr.readline()
        checks.assert_is_admin(kubectl)
        other = kubectl.attempt("get", "namespaces", "--tls-server-name=other.invalid")
        assert "certificate is valid for" in other.stderr
    finally:
        tunnel.send_signal(signal.SIGINT)
        tunnel.communicate()
    assert_no_session_stays_open(rig)


def test_an_agent_that_is_offline_is_named_as_the_cause(project, rig, admin):
    ec2, group = rig.client("ec2"), jump_host(rig)["SecurityGroups"][0]["GroupId"]
    rules = ec2.describe_security_groups(GroupIds=[group])["SecurityGroups"][0]
    ec2.revoke_security_group_egress(GroupId=group, IpPermissions=rules["IpPermissionsEgress"])
    assert "tunnel-failed" in codes(project.run_json("status", identity=admin, status=1))
    assert "not connected" in project.run("up", "--yes", identity=admin, status=1).stderr
    project.run("up", "--yes", "--skip-lease", identity=admin)


def test_down_leaves_nothing(project, rig, admin):
    project.run("down", "--yes", identity=admin)
    assert project.orphans() == set()
    assert_no_session_stays_open(rig)
