"""`terraform.module`: root modules of the user's own call the output, and take over a cluster."""

import shutil
import subprocess

import pytest

from rigs.aws.existing import create_bucket
from tests.e2e.report import errors

pytestmark = pytest.mark.slow

BUCKET = "acme-tfstate"
PROVIDERS = """
data "terraform_remote_state" "infra" {
  backend = "s3"
  config  = { bucket = "BUCKET", key = "NAME/infra.tfstate", region = "REGION" }
}
locals {
  infra = data.terraform_remote_state.infra.outputs.infra
}
import {
  to = module.kubernetes.kubernetes_config_map_v1.aws_auth
  id = "kube-system/aws-auth"
}
data "aws_eks_cluster_auth" "main" {
  name = local.infra.cluster_name
}
provider "kubernetes" {
  host                   = local.infra.endpoint
  cluster_ca_certificate = base64decode(local.infra.certificate_authority)
  token                  = data.aws_eks_cluster_auth.main.token
}
provider "helm" {
  kubernetes = {
    host                   = local.infra.endpoint
    cluster_ca_certificate = base64decode(local.infra.certificate_authority)
    token                  = data.aws_eks_cluster_auth.main.token
  }
}
"""
CALLS = {
    "infra": 'module "infra" {\n  source = "../../NAME/infra"\n}\n'
    'output "infra" {\n  value = module.infra\n}\n',
    "kubernetes": 'module "kubernetes" {\n  source = "../../NAME/kubernetes"\n'
    f"  infra  = local.infra\n}}\n{PROVIDERS}",
}
SETTINGS = """
terraform {
  backend "s3" {
    bucket = "BUCKET"
    key    = "NAME/ROOT.tfstate"
    region = "REGION"
  }
}
provider "aws" {
  region = "REGION"
  default_tags {
    tags = { owner = "platform" }
  }
}
"""


class Caller:
    """Two root modules in live-NAME/."""

    def __init__(self, project):
        self.project, name = project, project.spec["name"]
        self.directory = project.directory / f"live-{name}"
        for root, call in CALLS.items():
            text = SETTINGS + call
            words = {"BUCKET": BUCKET, "NAME": name, "ROOT": root, "REGION": project.rig.region}
            for word, value in words.items():
                text = text.replace(word, value)
            (self.directory / root).mkdir(parents=True)
            (self.directory / root / "main.tf").write_text(text)
            self.tofu(root, "init")

    def tofu(self, root, *arguments):
        options = {"cwd": self.directory / root, "env": self.project.environment(), "text": True}
        done = subprocess.run(["tofu", *arguments], capture_output=True, check=False, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def audit(self, root, *options, status=0):
        self.tofu(root, "plan", "-out=plan")
        (self.project.directory / "plan.json").write_text(self.tofu(root, "show", "-json", "plan"))
        return self.project.run_json("audit", "plan.json", *options, status=status)

    def destroy(self):
        for root in reversed(CALLS):
            self.tofu(root, "destroy", "-auto-approve")


def write_spec(project, rig, name, more):
    project.spec = {
        "apiVersion": "terrakeel/v1",
        "name": name,
        "platform": "eks",
        "region": rig.region,
        "kubernetes": "1.36",
        "eks": {"authentication": "both"},
        "api": {"allow": ["203.0.113.0/24"]},
        "pools": {"web": {"size": 1}, "jobs": {"managed": False, "size": 1}},
        "access": [{"principal": rig.deployer.arn, "role": "admin"}],
        "helm": {
            "repository": project.environment()["RIG_CHART_REPOSITORY"],
            "releases": {"web": {"version": "1.0.0"}},
        },
    }
    project.change(more)


@pytest.fixture(scope="module")
def caller(project, rig):
    create_bucket(rig, BUCKET)
    rig.publish_chart("web", "1.0.0")
    project.record_baseline()
    write_spec(project, rig, "called", {"terraform": {"module": True}})
    project.run("render", "--pin")
    return Caller(project)


def test_a_root_with_its_own_provider_and_backend_applies(project, rig, caller):
    for root in CALLS:
        caller.audit(root, "--fail-on", "outage")
        caller.tofu(root, "apply", "plan")
    tags = rig.client("eks").describe_cluster(name="called")["cluster"]["tags"]
    assert tags == {"owner": "platform", "terrakeel/cluster": "called"}
    project.run("status")
    assert project.refusal("down", "--yes")["code"] == "module-output"


def test_a_new_image_changes_nothing_until_the_pins_move(project, rig, caller):
    rig.publish_images()
    project.run("render", "--pin")
    assert caller.audit("infra")["changes"] == []
    project.run("render", "--pin", "--update")
    assert caller.audit("infra")["impact"] != "none"


def test_an_outage_fails_the_audit_unless_it_is_allowed(project, caller):
    del project.spec["pools"]["web"]
    project.change({})
    project.run("render")
    report = caller.audit("infra", "--fail-on", "outage", status=1)
    address = "module.infra.aws_eks_node_group.managed_web"
    assert [address in error["help"] for error in errors(report)] == [True]
    project.run("audit", "plan.json", "--fail-on", "outage", "--allow-destroy", address)
    project.run("audit", "plan.json", "--fail-on", "data-loss")


def test_the_caller_deletes_it(project, caller):
    caller.destroy()
    assert [line for line in project.orphans() if not line.startswith("log-group")] == []


def test_a_running_cluster_is_handed_over_with_nothing_replaced(project, rig, caller):
    write_spec(project, rig, "running", {"state": {"bucket": BUCKET}})
    project.run("up", "--yes")
    del project.spec["state"]
    project.change({"terraform": {"module": True}})
    assert project.refusal("render")["code"] == "module-output"
    project.run("render", "--hand-over")
    heir = Caller(project)
    for root in CALLS:
        shutil.move(project.directory / f"running/hand-over/{root}.tf", heir.directory / root)
        report = heir.audit(root, "--fail-on", "outage")
        assert {change["action"] for change in report["changes"]} <= {"update", "move"}
        assert report["impact"] == "none"
        heir.tofu(root, "apply", "plan")
    project.run("status")
