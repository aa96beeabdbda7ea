"""examples/gce-kubeadm.yaml: one control plane node and two spot workers, behind a bastion."""

import pytest

from rigs.timeouts import eventually
from tests.e2e.checks import assert_are_private, nodes
from tests.e2e.report import statuses
from tests.gce import checks, workload
from tests.gce.project import Project

pytestmark = pytest.mark.slow

CONTROL_PLANE = "study-control-plane-1"
KEPT, REMOVED = "study-workers-a-1", "study-workers-a-2"


def test_a_token_that_google_refuses_stops_up(project, rig):
    project.extend("gce-kubeadm")
    assert project.refusal("up", "--yes", identity="expired")["code"] == "credentials"


def test_one_up_gives_ready_nodes(project):
    project.run("up", "--yes")
    assert nodes(project.kubectl()) == {CONTROL_PLANE, KEPT, REMOVED}


def test_diagnose_reads_every_machines_journals(project):
    diagnosis = project.run_json("diagnose")["diagnosis"]
    assert (diagnosis["findings"], diagnosis["unchecked"]) == ([], [])


def test_only_the_ansible_host_takes_ssh_from_outside(rig):
    public = {name: each["public_address"] for name, each in rig.instances().items()}
    assert (public.pop(KEPT), public.pop(REMOVED)) == (None, None)
    assert not checks.connects(rig, public.pop(CONTROL_PLANE), 22)
    [ansible_host] = public.values()
    checks.assert_connects(rig, ansible_host, 22)


def test_ansible_cannot_log_in_to_the_projects_other_machines(rig):
    assert rig.would_admit("database") == []


def test_pods_reach_each_other_a_service_and_dns(project):
    checks.assert_smoke_test_passes(project, nodes=3)


def test_a_preempted_worker_comes_back_by_itself(rig, kubectl):
    workload.deploy(kubectl, replicas=2)
    old_containers = checks.containers(kubectl, KEPT)
    # The agent's upload fails, and the startup script's first. The next `up` needs the new key.
    rig.fail_host_key_uploads(KEPT, 2)
    rig.preempt(KEPT)
    eventually(lambda: checks.has_restarted(kubectl, KEPT, old_containers), "its pods")
    eventually(lambda: KEPT in nodes(kubectl), "its node")


def test_a_second_up_changes_nothing_despite_a_new_image_host_key_and_script(project, rig):
    rig.publish_images()
    with (project.directory / "study/infra/publish-host-keys.sh").open("a") as script:
        script.write("# A later release's.\n")
    known = len(rig.calls())
    report = project.run_json("up", "--yes")
    assert statuses(report) == {"infra": "unchanged", "ansible": "unchanged"}
    assert project.changes_since(known) == []
    assert len(rig.events("upload-failed")) == 2


@pytest.mark.parametrize("command", ["up", "down"])
def test_a_network_that_is_not_in_the_state_is_left_alone(rig, tmp_path, command):
    colleague = Project(rig, tmp_path)
    colleague.extend("gce-kubeadm")
    assert colleague.refusal(command, "--yes")["code"] == "unmanaged-cluster"


def test_a_worker_is_drained_before_it_is_removed(project, rig, kubectl):
    assert workload.runs_on(rig, REMOVED)
    project.change({"pools": {"workers": {"size": 1}}})
    project.run("plan", "--save", "smaller.plan")
    project.run("up", "--yes", "--plan", "smaller.plan")
    workload.assert_was_reset(rig, REMOVED)
    assert f'"host": "{CONTROL_PLANE}", "task": "Drain {REMOVED}"' in "".join(
        log.read_text() for log in project.directory.glob("study/logs/*.log")
    )
    names = {each["metadata"]["name"] for each in kubectl.get("nodes")["items"]}
    assert names == {CONTROL_PLANE, KEPT}
    workload.wait(kubectl, replicas=2)


def test_the_private_key_is_in_no_state_plan_or_log(project, rig):
    files = checks.files_in(project.directory)
    files |= checks.files_in_saved_plan(files["smaller.plan"])
    assert {"study/infra/terraform.tfstate", "tfplan"} <= files.keys()
    assert any(name.startswith("study/logs/") for name in files)
    checks.assert_key_is_absent(rig, {**files, "what was printed": project.printed.encode()})
    assert_are_private(project.directory / "study/infra/terraform.tfstate")


def test_down_leaves_nothing(project, rig):
    project.run("down", "--yes")
    assert rig.inventory() == set()
    assert rig.hosts.hosts() == []
    assert not (project.directory / "study/kubeconfig").exists()
