"""One of the manifests that kops itself accepted, with resources made for it by hand."""

import json
import subprocess

import yaml

from rigs.aws import existing
from rigs.kops.command_line import OVERRIDDEN
from rigs.kops.rules import Rule
from tests.kops.needs import RECORDED, recorded_rules

STORE = "s3://example-kops-state"
OVERRIDES = ",".join(f"{task}=ExistsAndWarnIfChanges" for task in sorted(OVERRIDDEN))
UPDATE = ("update", "cluster", f"--lifecycle-overrides={OVERRIDES}", "--create-kube-config=false")


class Sample:
    def __init__(self, rig, name):
        self.rig = rig
        self.name = f"{name}.example.com"
        self.network = existing.create_network(rig, [f"us-east-1{z}" for z in "abc"], nat=True)
        self.groups = {
            group: existing.create_security_group(rig, self.network, group)
            for group in ("API load balancer", "control plane", "nodes")
        }
        for rule in recorded_rules(name, ["203.0.113.0/24"]):
            if rule.direction == "ingress":
                rig.client("ec2").authorize_security_group_ingress(**self.permission(rule))
        for role in "control-plane", "node":
            self._create_profile(name, role)
        self.text = self._with_real_ids((RECORDED / f"{name}.yaml").read_text())

    def permission(self, rule: Rule):
        permission = {"IpProtocol": rule.protocol}
        if rule.ports != (-1, -1):
            permission.update(FromPort=rule.ports[0], ToPort=rule.ports[1])
        if rule.peer in self.groups:
            permission["UserIdGroupPairs"] = [{"GroupId": self.groups[rule.peer]}]
        else:
            permission["IpRanges"] = [{"CidrIp": rule.peer}]
        return {"GroupId": self.groups[rule.group], "IpPermissions": [permission]}

    def _create_profile(self, sample, role):
        iam, name = self.rig.client("iam"), f"{sample}-{role}"
        existing.create_service_role(self.rig, name, "ec2", [])
        policy = (RECORDED / f"iam-{name}.json").read_text()
        iam.put_role_policy(RoleName=name, PolicyName="kops", PolicyDocument=policy)
        shared = {"Key": f"kubernetes.io/cluster/{self.name}", "Value": "shared"}
        iam.tag_instance_profile(InstanceProfileName=name, Tags=[shared])

    def _with_real_ids(self, text):
        cluster, *groups = yaml.safe_load_all(text)
        spec = cluster["spec"]
        spec["networkID"] = self.network.vpc
        spec["api"]["loadBalancer"]["securityGroupOverride"] = self.groups["API load balancer"]
        for subnet in spec["subnets"]:
            by_zone = self.network.private if subnet["type"] == "Private" else self.network.public
            subnet["id"] = by_zone[subnet["zone"]]
            del subnet["cidr"]
        for group in groups:
            name = "nodes" if group["spec"]["role"] == "Node" else "control plane"
            group["spec"]["securityGroupOverride"] = self.groups[name]
        return yaml.safe_dump_all([cluster, *groups])

    def attempt(self, *arguments, stdin=None, state=STORE):
        named = [] if arguments[0] == "replace" else ["--name", self.name]
        return subprocess.run(
            [self.rig.kops, *arguments, *named, "--state", state],
            env=self.rig.environment(),
            input=stdin,
            capture_output=True,
            text=True,
            check=False,
        )

    def run(self, *arguments, **options):
        result = self.attempt(*arguments, **options)
        assert result.returncode == 0, (result.stderr, self.rig.instances())
        return result.stdout

    def replace(self, changes=None, state=STORE):
        """`changes` are texts to replace in the manifests."""
        text = self.text
        for old, new in (changes or {}).items():
            assert old in text
            text = text.replace(old, new)
        return self.attempt("replace", "--force", "-f", "-", stdin=text, state=state)

    def failures(self):
        result = self.attempt("validate", "cluster", "-o", "json")
        return [each["message"] for each in json.loads(result.stdout).get("failures", [])]
