"""The company scenario, and a staging spec that extends it, with IAM enforced."""

import json
import shutil
import subprocess

import pytest
import yaml

from rigs.aws import existing
from rigs.aws.environment import OTHER_ACCOUNT
from rigs.paths import SHARED
from tests.e2e import checks
from tests.e2e.project import Project
from tests.e2e.report import statuses, warnings

pytestmark = [pytest.mark.slow, pytest.mark.comparison, pytest.mark.region("eu-west-1")]

IAM = "arn:aws:iam::123456789012"
BUCKET = "acme-tfstate"
NETWORK_STATE = "network.tfstate"
#: The S3 backend refuses the scenario's placeholder, which is not a valid UUID.
KEY = "11111111-2222-4333-8444-555555555555"
PASSWORD = "a-password-for-argo-cd"
SHARED_TF = f"""
data "terraform_remote_state" "network" {{
  backend = "s3"
  config = {{
    bucket      = "{BUCKET}"
    key         = "{NETWORK_STATE}"
    region      = "eu-west-1"
    assume_role = {{ role_arn = "{IAM}:role/tfstate" }}
  }}
}}

data "aws_acm_certificate" "wildcard" {{
  domain   = "*.example.com"
  statuses = ["PENDING_VALIDATION", "ISSUED"]
}}
"""
ISSUER = {
    "apiVersion": "cert-manager.io/v1",
    "kind": "ClusterIssuer",
    "metadata": {"name": "internal"},
    "spec": {"selfSigned": {}},
}
STAGING = {
    "extends": "prod.yaml",
    "name": "acme-staging",
    "tags": {"Environment": "staging"},
    "state": {"prefix": "staging/eks"},
    "access": {"add": [{"principal": f"{IAM}:role/qa", "role": "view"}]},
}


def allow(actions, resource):
    statement = {"Effect": "Allow", "Action": actions, "Resource": resource}
    return {"Version": "2012-10-17", "Statement": [statement]}


@pytest.fixture(scope="module")
def hub(rig):
    return rig.create_user("pipeline", OTHER_ACCOUNT)


@pytest.fixture(scope="module")
def people(rig):
    return {name: rig.create_role(name) for name in ("payments", "qa")}


@pytest.fixture(scope="module")
def certificate(rig, hub):
    """Creates what the company has already, and returns its certificate's ARN."""
    network = existing.create_network(rig, ["eu-west-1a", "eu-west-1b"], nat=True)
    values = {
        "vpc_id": (network.vpc, "string"),
        "private_subnets": (list(network.private.values()), ["list", "string"]),
        "vpn_cidr": ("10.200.0.0/16", "string"),
    }
    outputs = {name: {"value": value, "type": kind} for name, (value, kind) in values.items()}
    state = {"version": 4, "terraform_version": "1.10.0", "serial": 1, "lineage": "network"}
    existing.create_bucket(rig, BUCKET)
    body = json.dumps(state | {"outputs": outputs, "resources": []})
    rig.client("s3").put_object(Bucket=BUCKET, Key=NETWORK_STATE, Body=body)
    rig.create_role_for("terraform", hub)
    rig.reserve_bucket(BUCKET, [rig.create_role_for("tfstate", hub), rig.deployer.arn])
    rig.create_key(KEY)
    rig.publish_chart("argo-cd", "10.11.0")
    return rig.client("acm").request_certificate(DomainName="*.example.com")["CertificateArn"]


def checkout(rig, directory):
    project = Project(rig, directory)
    project.enforce_policies()
    project.variables = {"ARGOCD_ADMIN_PASSWORD": PASSWORD}
    bucket = f"arn:aws:s3:::{BUCKET}"
    project.own_policies = {
        f"{IAM}:role/terraform": [allow(["acm:Describe*", "acm:Get*", "acm:List*"], "*")],
        f"{IAM}:role/tfstate": [
            allow(["s3:GetObject", "s3:ListBucket"], [bucket, f"{bucket}/{NETWORK_STATE}"])
        ],
    }
    return project


@pytest.fixture(scope="module", params=["acme-prod", "acme-staging"])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def project(rig, tmp_path_factory, name, certificate, people):
    """The spec differs from the scenario only in its key and in where its charts come from."""
    project = checkout(rig, tmp_path_factory.mktemp(name))
    shutil.copy(SHARED / "scenarios/planned/eks-company.yaml", project.directory / "prod.yaml")
    (project.directory / "company").mkdir()
    (project.directory / "company/shared.tf").write_text(SHARED_TF)
    (project.directory / "company/issuer.yaml").write_text(yaml.safe_dump(ISSUER))
    (project.directory / "staging.yaml").write_text(yaml.safe_dump(STAGING))
    mirror = {"repository": rig.chart_repository}
    project.change({"extends": f"{name.removeprefix('acme-')}.yaml", "name": name})
    project.change({"state": {"kmsKey": f"arn:aws:kms:eu-west-1:123456789012:key/{KEY}"}})
    project.change({"helm": {**mirror, "releases": {"argocd": mirror}}})
    return project


def test_up_creates_the_cluster_and_warns_of_the_untagged_subnets(project, hub):
    project.record_baseline()
    report = project.run_json("up", "--yes", identity=hub)
    assert statuses(report) == {"infra": "applied", "kubernetes": "applied"}
    assert any("kubernetes.io/role/internal-elb" in it for it in warnings(report, "engine-warning"))


def test_the_state_and_the_roles_are_where_the_company_wants_them(project, rig, name):
    prefix = f"{name.removeprefix('acme-')}/eks/{name}"
    assert {f"{prefix}/infra.tfstate", f"{prefix}/kubernetes.tfstate"} <= checks.keys(rig, BUCKET)
    roles = [line for line in project.orphans() if line.startswith(("role ", "instance-profile "))]
    arns = [role["Arn"] for role in rig.client("iam").list_roles(PathPrefix="/platform/")["Roles"]]
    assert len(arns) == len([line for line in roles if line.startswith("role ")]) >= 6
    assert [arn for arn in arns if f":role/platform/{name}-" not in arn] == []


def test_the_cluster_has_the_release_the_manifest_and_each_grant(
    project, people, name, certificate
):
    inspector = project.inspector(name)
    assert inspector.get("clusterissuer", "internal")["spec"] == ISSUER["spec"]
    stored = inspector.get("configmap", "argocd-values", "--namespace=argocd")["data"]["values"]
    assert certificate in stored
    assert PASSWORD in stored
    kubeconfig = project.directory / "own.kubeconfig"
    asked = "kubeconfig", "--cluster", name, "--region", "eu-west-1"
    kubeconfig.write_text(project.run(*asked).stdout)
    payments = project.kubectl(people["payments"], kubeconfig)
    checks.assert_is_viewer(payments)
    payments.run("create", "configmap", "probe", "--namespace=payments")
    check_qa = checks.assert_is_viewer if name == "acme-staging" else checks.assert_is_refused
    check_qa(project.kubectl(people["qa"], kubeconfig))


def test_a_second_clone_plans_no_change(project, rig, hub, tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=project.directory, check=True)

    git("init", "--quiet")
    git("add", "--", ".", ":!bin", ":!home", ":!examples", ":!*.kubeconfig")
    git("commit", "--quiet", "--message", "Add the cluster")
    git("clone", "--quiet", ".", tmp_path / "clone")
    tracked = [path for path in (tmp_path / "clone").rglob("*") if path.is_file()]
    assert [path for path in tracked if PASSWORD.encode() in path.read_bytes()] == []
    clone = checkout(rig, tmp_path / "clone")
    clone.run("render", "--check")
    report = clone.run_json("plan", "--exit-code", identity=hub)
    assert statuses(report) == {"infra": "unchanged", "kubernetes": "unchanged"}


def test_down_leaves_nothing(project, hub):
    project.run("down", "--yes", identity=hub)
    assert project.orphans() == set()
