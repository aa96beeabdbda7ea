"""Three control plane nodes behind load balancers, with direct SSH and the state in a bucket."""

import pytest

from rigs.timeouts import eventually
from tests.e2e.checks import nodes
from tests.e2e.report import codes, errors, statuses
from tests.gce import checks, workload

pytestmark = pytest.mark.slow


BUCKET = "study-terraform-state"
CONTROL_PLANES = [f"study-control-plane-{number}" for number in (1, 2, 3)]
#: The node that initialized the cluster, on which the others must not depend.
FIRST = CONTROL_PLANES[0]
WORKER, REPLACEMENT = "study-workers-a-1", "study-batch-a-1"


def wait_for_backends(rig, names):
    wanted = {rig.instances()[name]["address"] for name in names}
    services = ("study-api-internal", "study-api-public")
    eventually(
        lambda: all(rig.healthy_backends(each) == wanted for each in services),
        f"the balancers to choose {names}",
    )


def renewal(kubectl, node):
    return kubectl.get("lease", node, "--namespace=kube-node-lease")["spec"]["renewTime"]


def test_an_owner_is_told_which_role_is_missing(project, rig):
    overlay = {
        "gce": {"ssh": "direct"},
        "state": {"bucket": BUCKET, "create": True},
        "network": {"zones": [f"asia-northeast1-{letter}" for letter in "abc"]},
        "controlPlane": {"count": 3},
        "pools": {"workers": {"size": 1}},
    }
    project.extend("gce-kubeadm", overlay)
    rig.set_token_creator(False)
    [error] = errors(project.run_json("up", "--yes", status=1))
    assert "roles/iam.serviceAccountTokenCreator" in error["help"]
    assert rig.secret_versions() == []
    rig.set_token_creator(True)


def test_control_plane_nodes_join_although_their_balancer_loops_back(project, rig):
    project.run("up", "--yes")
    assert nodes(project.kubectl()) == rig.instances().keys() == {*CONTROL_PLANES, WORKER}
    wait_for_backends(rig, CONTROL_PLANES)


def test_the_state_is_in_the_bucket_without_the_key(project, rig):
    states = rig.objects(BUCKET)
    assert states.keys() == {"study/state/default.tfstate", "study/infra/default.tfstate"}
    assert list(project.directory.glob("study/*/terraform.tfstate*")) == []
    checks.assert_key_is_absent(rig, states)


def test_the_cluster_serves_while_a_control_plane_node_is_off_and_it_rejoins(rig, kubectl):
    old_containers = checks.containers(kubectl, FIRST)
    rig.power_off(FIRST)
    wait_for_backends(rig, CONTROL_PLANES[1:])
    write = ("create", "configmap", "written-meanwhile")
    eventually(lambda: kubectl.attempt(*write).returncode == 0, "etcd to choose a leader")
    before = renewal(kubectl, WORKER)
    eventually(lambda: renewal(kubectl, WORKER) != before, "the worker to reach the API")

    rig.power_on(FIRST)
    wait_for_backends(rig, CONTROL_PLANES)
    eventually(lambda: checks.has_restarted(kubectl, FIRST, old_containers), "its pods")
    eventually(lambda: FIRST in nodes(kubectl), "it to be Ready")


def test_a_second_up_changes_nothing(project, rig):
    known = len(rig.calls())
    assert set(statuses(project.run_json("up", "--yes")).values()) == {"unchanged"}
    assert project.changes_since(known) == []


def test_pods_reach_each_other_a_service_and_dns(project):
    checks.assert_smoke_test_passes(project, nodes=4)


def test_a_renamed_pool_joins_before_the_old_one_is_drained(project, rig, kubectl):
    workload.deploy(kubectl, replicas=1)
    assert workload.runs_on(rig, WORKER)
    project.change({"pools": {"workers": None, "batch": {"size": 1}}})
    project.run("up", "--yes", "--allow-destroy=google_compute_address.pool_workers_a_1_public")
    workload.assert_was_reset(rig, WORKER)
    assert nodes(kubectl) == {*CONTROL_PLANES, REPLACEMENT}
    workload.assert_joined_before_the_move(kubectl, REPLACEMENT)


def test_a_control_plane_node_that_is_replaced_under_its_name_is_a_backend_again(project, rig):
    address = "google_compute_instance.control_plane_3"
    rig.run("tofu", "-chdir=study/infra", "taint", address, cwd=project.directory)

    project.run("up", "--yes", f"--allow-destroy={address}")

    wait_for_backends(rig, CONTROL_PLANES)


def test_an_operator_outside_the_allow_list_goes_through_ssh(project, rig):
    project.change({"api": {"allow": ["198.51.100.0/24"]}})
    report = project.run_json("up", "--yes")
    assert "kubernetes-failed" in codes(report, "warning")
    assert report["cluster"]["problems"] == []
    host, _, port = report["cluster"]["endpoint"].removeprefix("https://").partition(":")
    assert not checks.connects(rig, host, port)


def test_down_leaves_only_the_bucket(project, rig):
    project.run("down", "--yes")
    assert rig.inventory() == {f"buckets/{BUCKET}"}
