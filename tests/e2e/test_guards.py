"""Ordinary edits and failures that must lose no data, on one small EKS cluster."""

import json
import os
import pty
import shutil
import signal
import subprocess

import pytest
import yaml

from rigs.timeouts import eventually
from tests.e2e import checks
from tests.e2e.project import Project
from tests.e2e.report import actions, codes, errors, statuses, steps

pytestmark = [pytest.mark.slow, pytest.mark.region("eu-west-1")]

BUCKET = "acme-state"
#: The first resource is created, and in no stored state, while the second keeps the apply busy.
ENDLESS = """
resource "terraform_data" "created" {
  triggers_replace = "%s"
}

resource "terraform_data" "endless" {
  triggers_replace = terraform_data.created.id
  provisioner "local-exec" {
    command = ": > started; while :; do echo working; %s 0.1; done"
  }
}
"""
NO_LEASE = """
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-lease}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: ["*"], apiVersions: [v1], operations: ["*"], resources: [leases],
         resourceNames: [terrakeel]}
  validations: [{expression: "false", reason: Forbidden}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-lease}
spec: {policyName: no-lease, validationActions: [Deny]}
"""


def create_bucket(rig, name):
    place = {"LocationConstraint": "eu-west-1"}
    rig.client("s3").create_bucket(Bucket=name, CreateBucketConfiguration=place)


def stored_state(rig, bucket=BUCKET, key="shop/infra.tfstate"):
    return rig.client("s3").get_object(Bucket=bucket, Key=key)["Body"].read().decode()


def test_up_creates_the_cluster_and_then_adds_a_zone(project, rig):
    create_bucket(rig, BUCKET)
    rig.publish_chart("db", "1.0.0")
    project.change(
        {
            "apiVersion": "terrakeel/v1",
            "name": "shop",
            "platform": "eks",
            "region": "eu-west-1",
            "kubernetes": "1.36",
            "state": {"bucket": BUCKET},
            "network": {"zones": ["euw1-az2", "euw1-az3"], "nat": "perZone"},
            "pools": {"web": {"size": 1, "zones": ["euw1-az2"]}},
            "addons": {"external-dns": {}},
            "helm": {
                "repository": rig.chart_repository,
                "releases": {"postgres": {"chart": "db", "version": "1.0.0"}},
            },
        }
    )
    project.run("up", "--yes")
    project.change({"network": {"zones": ["euw1-az1", "euw1-az2", "euw1-az3"]}})
    project.run("up", "--yes")


def test_a_lost_directory_is_rendered_again_as_it_was(project, rig, tmp_path):
    colleague = Project(rig, tmp_path)
    colleague.change(project.spec)
    assert actions(colleague.run_json("plan")) == {}


def test_a_saved_plan_is_ignored_by_git(project):
    project.run("plan", "--save", "reviewed.plan")
    for command in ["init", "--quiet"], ["check-ignore", "--quiet", "reviewed.plan"]:
        subprocess.run(["git", *command], cwd=project.directory, check=True)


def test_a_plan_that_cannot_be_audited_is_not_applied(project):
    wrapper = project.directory / "odd-tofu"
    sed = f'{shutil.which("sed")} \'s/"format_version":"1.2"/"format_version":2/\''
    wrapper.write_text(f'#!/bin/sh\n[ "$1" = show ] || exec tofu "$@"\ntofu "$@" | {sed}\n')
    wrapper.chmod(0o700)
    with project.changed({"eks": {"logs": {"retentionDays": 180}}}):
        assert project.refusal("up", "--yes", "--engine", str(wrapper))["code"] == "invalid-plan"


def test_a_run_with_no_lease_needs_a_flag(project):
    kubectl = project.inspector("shop")
    kubectl.run("apply", "--filename=-", stdin=NO_LEASE)
    probe = ("annotate", "lease", "terrakeel", "-nkube-system", "a=b", "--dry-run=server")
    try:
        eventually(lambda: kubectl.attempt(*probe).returncode, "the policy")
        assert "--skip-lease" in project.refusal("up", "--yes")["help"]
        assert "busy" in codes(project.run_json("up", "--yes", "--skip-lease"), "warning")
    finally:
        kubectl.run("delete", "--filename=-", stdin=NO_LEASE)
    eventually(lambda: not kubectl.attempt(*probe).returncode, "the policy's deletion")


@pytest.mark.parametrize("how", ["hangup", "hangup of a terminal", "kill"])
def test_terraform_saves_its_state_when_terrakeel_dies(project, rig, how):
    infra = project.directory / "shop/infra"
    (infra / "endless.tf").write_text(ENDLESS % (how, shutil.which("sleep")))
    keyboard, terminal = pty.openpty()
    running = subprocess.Popen(
        project.command("up", "--yes"),
        cwd=project.directory,
        env=project.environment(),
        stdin=terminal if "terminal" in how else subprocess.DEVNULL,
        start_new_session=True,
        # Under nohup it would inherit SIGHUP as ignored, and never end.
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    )
    try:
        eventually((infra / "started").exists, "the apply", 600)
        os.killpg(running.pid, signal.SIGKILL if how == "kill" else signal.SIGHUP)
        running.wait()
        lock = "shop/infra.tfstate.tflock"
        eventually(lambda: lock not in checks.keys(rig, BUCKET), "the state's unlock")
        assert f'"{how}"' in stored_state(rig)
    finally:
        running.kill()
        for name in "endless.tf", "started":
            (infra / name).unlink(missing_ok=True)
        os.close(keyboard)
        os.close(terminal)


def test_an_empty_errored_state_is_never_pushed(project):
    errored = project.directory / "shop/infra/errored.tfstate"
    errored.touch()
    error = project.refusal("up", "--yes")
    errored.unlink()
    assert "must not be pushed" in error["message"]


def test_a_move_follows_the_users_own_key_and_refuses_to_move_nothing(project, rig):
    create_bucket(rig, "acme-state-new")
    providers = project.directory / "shop/infra/providers.tf"
    rendered = providers.read_text()
    providers.write_text(rendered.replace("shop/infra.tfstate", "own/infra.tfstate"))
    project.change({"state": {"bucket": "acme-state-new"}})
    assert "was not moved" in project.refusal("up", "--yes")["message"]

    s3 = rig.client("s3")
    state = stored_state(rig)
    s3.put_object(Bucket=BUCKET, Key="own/infra.tfstate", Body=state)
    s3.delete_object(Bucket=BUCKET, Key="shop/infra.tfstate")
    # kubernetes/ reads the state of infra/ under the usual key.
    s3.put_object(Bucket="acme-state-new", Key="shop/infra.tfstate", Body=state)
    project.run("up", "--yes")
    moved = json.loads(stored_state(rig, "acme-state-new", "own/infra.tfstate"))
    assert "aws_eks_cluster" in {resource["type"] for resource in moved["resources"]}


def test_an_irreversible_deletion_must_be_named(project):
    change = {
        "network": {"nat": "single"},
        "eks": {"logs": {"types": []}},
        "addons": {"coredns": False, "external-dns": False},
    }
    with project.changed(change):
        report = project.run_json("up", "--yes", status=1)
    assert statuses(report) == {"infra": "planned"}
    assert {error["help"].split("'")[1] for error in errors(report)} == {
        "aws_eip.public_az1",
        "aws_eip.public_az3",
        "aws_route.private_az1",
        "aws_route.private_az3",
        "aws_cloudwatch_log_group.cluster",
        "aws_eks_addon.coredns",
        "helm_release.external_dns",
    }
    with project.changed({"helm": {"releases": {"postgres": {"namespace": "data"}}}}):
        assert "replaces helm_release.release_postgres" in project.refusal("up", "--yes")["message"]


@pytest.mark.parametrize("command", ["up", "down"])
def test_a_spec_for_another_region_leaves_the_cluster_alone(project, rig, tmp_path, command):
    colleague = Project(rig, tmp_path)
    state = {"bucket": "acme-state-new", "region": "eu-west-1"}
    same = {key: project.spec[key] for key in ("apiVersion", "name", "platform", "kubernetes")}
    colleague.change({**same, "region": "us-east-1", "state": state})
    assert "belongs to region eu-west-1" in colleague.refusal(command, "--yes")["message"]


def test_down_lists_the_volumes_and_keeps_them(project):
    kubectl = project.inspector("shop")
    volume = """
        apiVersion: v1
        kind: PersistentVolume
        metadata: {name: data}
        spec:
          accessModes: [ReadWriteOnce]
          capacity: {storage: 1Gi}
          claimRef: {namespace: default, name: postgres-data}
          csi: {driver: ebs.csi.aws.com, volumeHandle: vol-0123}
          persistentVolumeReclaimPolicy: Delete
    """
    kubectl.apply(yaml.safe_load(volume))
    named = "vol-0123 (claim default/postgres-data)"
    assert any(named in step for step in steps(project.run_json("down", status=1), "infra"))

    release = ("get", "configmap", "postgres-values", "--namespace=postgres")
    kubectl.run(*release)
    running = project.start("down", "--yes", "--format", "json")
    eventually(lambda: kubectl.attempt(*release).returncode, "the uninstall", 600)
    policy = kubectl.get("persistentvolume", "data")["spec"]["persistentVolumeReclaimPolicy"]
    assert named in json.loads(project.finish(running).stdout)["leftOver"]
    assert policy == "Retain"
