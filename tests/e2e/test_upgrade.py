"""From 1.34 to 1.37 with every kind of pool: killed at first, then in one `up`, and back."""

import shutil

import pytest

from rigs.aws.eks.upgrades import REMOVED_API_TAG
from rigs.timeouts import eventually
from tests.e2e import checks
from tests.e2e.project import Project
from tests.e2e.report import statuses, steps, warnings

pytestmark = [pytest.mark.slow, pytest.mark.region("eu-west-1")]

WORKERS = "minimal-pool-workers"


@pytest.fixture
def kubectl(project):
    return project.inspector("minimal")


def upgrades(rig, since):
    """Each upgrade that AWS was asked for, with its version, in order."""
    described = {
        "UpdateClusterVersion": lambda asked: f"control plane {asked['version']}",
        "UpdateAddon": lambda asked: f"{asked['addonName']} {asked['addonVersion'][1:5]}",
        "UpdateNodegroupVersion": lambda asked: f"managed pool {asked['version']}",
        "TerminateInstanceInAutoScalingGroup": lambda _: "old worker terminated",
    }
    calls = [call for call in rig.calls()[since:] if call["action"] in described]
    assert {call["status"] for call in calls} == {200}
    return [described[call["action"]](call["parameters"]) for call in calls]


def test_up_creates_a_cluster_that_runs_workloads(project):
    pools = {"system": {"size": 1}, "workers": {"managed": False, "size": 1}}
    fargate = {"jobs": {"selectors": [{"namespace": "default", "labels": {"app": "job"}}]}}
    network = {"zones": ["eu-west-1a", "eu-west-1b"]}
    project.enforce_policies()
    project.extend(
        "eks-minimal",
        {"kubernetes": "1.34", "network": network, "pools": pools, "fargate": fargate},
    )
    project.run("up", "--yes")
    kubectl = project.inspector("minimal")
    kubectl.deploy("web", 2, {"terrakeel/pool": "workers"})
    kubectl.deploy("job", 1, {"eks.amazonaws.com/compute-type": "fargate"})
    checks.protect(kubectl, "web", 1)
    assert checks.kubelets(kubectl) == ["1.34"] * 3
    assert checks.lease_holder(kubectl) is None


def test_status_warns_of_age_and_drift_and_still_succeeds(project, kubectl):
    assert warnings(project.run_json("status"), "drift") == []
    unmanaged = {"name": "stray", "labels": {"terrakeel/pool": "gone"}}
    status = {"nodeInfo": {"kubeletVersion": "v1.35.0"}}
    kubectl.apply({"apiVersion": "v1", "kind": "Node", "metadata": unmanaged, "status": status})
    with project.changed({"kubernetes": "1.35", "pools": {"workers": {"size": 2}}}):
        report = project.run_json("status")
    kubectl.run("delete", "node", "stray")
    [aged] = warnings(report, "version-aged")
    assert "Kubernetes 1.34" in aged
    control_plane, kubelets, *others = warnings(report, "drift")
    assert control_plane == "the control plane runs 1.34, and the spec says 1.35"
    assert kubelets.endswith("is v1.34.0-eks-0a1b2c3, and the spec says 1.35")
    assert others == [
        "pool workers may have 1 to 1 nodes, and the spec says 2 to 2",
        "the spec has no place for stray",
        "minimal is out of date with the spec",
    ]


def test_the_lease_blocks_a_colleague_even_after_a_kill(project, rig, kubectl, tmp_path):
    project.change({"kubernetes": "1.37"})
    colleague = Project(rig, tmp_path)
    colleague.change(project.spec)
    # With a state of its own, so that the Lease blocks it and not Terraform's lock.
    shutil.copytree(project.directory / "minimal", tmp_path / "minimal", symlinks=True)
    checks.leave_lease(kubectl, "ana@laptop")
    rig.hold_clusters(True)
    running = project.start("up", "--yes")
    try:
        eventually(lambda: rig.calls("eks", "UpdateClusterVersion"), "the first step", 900)
        holder = checks.lease_holder(kubectl)
        for command in "up", "down":
            error = colleague.refusal(command, "--yes")
            assert error["code"] == "busy"
            assert error["message"].startswith(f"{holder}, running since 20")
    finally:
        said = project.kill(running).stderr
    assert "of ana@laptop, running since 2026-01-02T03:04:05Z, expired" in said
    assert checks.lease_holder(kubectl) == holder


def test_the_next_up_waits_for_what_eks_is_still_doing(project, rig):
    error = project.refusal("up", "--yes", "--timeout", "5s")
    assert error["message"] == "an earlier update of the control plane has not finished"
    rig.hold_clusters(False)


def test_the_plan_lists_the_steps_and_warns_of_what_would_block_them(project, kubectl):
    kubectl.run("get", "--raw", "/apis/networking.k8s.io/v1beta1/servicecidrs")
    checks.protect(kubectl, "job", 1)
    report = project.run_json("plan", "--save", "reviewed.plan")
    kubectl.run("delete", "poddisruptionbudget", "job")
    assert steps(report, "infra")[:5] == [
        "Bring add-ons and pools to 1.35, and check the cluster's health",
        "Upgrade the control plane to 1.36",
        "Bring add-ons and pools to 1.36, and check the cluster's health",
        "Upgrade the control plane to 1.37",
        "Bring add-ons and pools to 1.37, and check the cluster's health",
    ]
    assert warnings(report, "removed-api") == [
        "`networking.k8s.io/v1beta1 servicecidrs` has been called, "
        "and Kubernetes 1.37 no longer serves it"
    ]
    assert warnings(report, "drain-blocked") == [
        "disruption budget default/job would block a drain: it needs 1 healthy, and has 1"
    ]


def test_one_up_finishes_that_version_and_goes_up_two_more(project, rig, kubectl):
    def rest(minor):
        addons = f"kube-proxy 1.{minor}", f"coredns 1.{minor - 23}"
        return [addons[0], f"managed pool 1.{minor}", addons[1], "old worker terminated"]

    known = len(rig.calls())
    report = project.run_json("up", "--yes", "--plan", "reviewed.plan")
    assert upgrades(rig, known) == [
        *rest(35),
        "control plane 1.36",
        *rest(36),
        "control plane 1.37",
        *rest(37),
    ]
    assert (statuses(report), report["cluster"]["version"]) == ({"infra": "applied"}, "1.37")
    assert checks.kubelets(kubectl) == ["1.37"] * 3
    checks.assert_all_were_drained(rig, WORKERS, at_least=3)
    assert checks.lease_holder(kubectl) is None


def test_no_intermediate_version_is_left(project):
    assert "stops" not in (project.directory / "minimal/terrakeel.lock").read_text()
    assert warnings(project.run_json("status"), "drift") == []
    assert statuses(project.run_json("plan", "--exit-code")) == {"infra": "unchanged"}


def test_a_rollback_goes_back_one_version_and_needs_a_name_and_no_pod_on_fargate(project, kubectl):
    with project.changed({"kubernetes": "1.35"}):
        assert "only one minor version" in project.refusal("up", "--yes")["message"]
    project.change({"kubernetes": "1.36"})
    assert "Fargate starts pods" in project.refusal("up", "--yes")["message"]
    kubectl.run("delete", "deployment", "job")
    eventually(lambda: len(checks.kubelets(kubectl)) == 2, "Fargate's node to go")
    assert "--allow-destroy 'rollback/1.36'" in project.refusal("up", "--yes")["help"]


def test_a_rollback_takes_the_nodes_back_before_the_control_plane(project, rig, kubectl):
    known = len(rig.calls())
    report = project.run_json("up", "--yes", "--allow-destroy", "rollback/1.36")
    *first, last = upgrades(rig, known)
    assert {"kube-proxy 1.36", "managed pool 1.36", "old worker terminated"} <= set(first)
    assert (last, report["cluster"]["version"]) == ("control plane 1.36", "1.36")
    assert checks.kubelets(kubectl) == ["1.36"] * 2
    assert statuses(project.run_json("plan", "--exit-code")) == {"infra": "unchanged"}


def test_a_second_rollback_is_refused_and_an_insight_stops_the_next_upgrade(project, rig):
    with project.changed({"kubernetes": "1.35"}):
        assert "last seven days" in project.refusal("up", "--yes")["message"]
    eks = rig.client("eks")
    arn = eks.describe_cluster(name="minimal")["cluster"]["arn"]
    eks.tag_resource(resourceArn=arn, tags={REMOVED_API_TAG: "A client calls one."})
    with project.changed({"kubernetes": "1.37"}):
        error = project.refusal("up", "--yes")
    assert "is ERROR: A client calls one" in error["message"]
    assert "--allow-destroy 'insight/" in error["help"]
