"""One of the manifests that kops itself accepted, with resources made for it by hand."""

import json
import subprocess

import yaml

from rigs.aws import existing
from rigs.kops.command_line import OVERRIDDEN
from tests.kops import hand_made
from tests.kops.needs import RECORDED

STORE = "s3://example-kops-state"
OVERRIDES = ",".join(f"{task}=ExistsAndWarnIfChanges" for task in sorted(OVERRIDDEN))
UPDATE = ("update", "cluster", f"--lifecycle-overrides={OVERRIDES}", "--create-kube-config=false")


class Sample:
    def __init__(self, rig, name):
        self.rig = rig
        self.name = f"{name}.example.com"
        self.network = existing.create_network(rig, [f"us-east-1{z}" for z in "abc"], nat=True)
        self.groups = hand_made.create_groups(rig, self.network, name, "203.0.113.0/24")
        for role in "control-plane", "node":
            hand_made.create_profile(rig, f"{name}-{role}", f"{name}-{role}", self.name)
        self.text = self._with_real_ids((RECORDED / f"{name}.yaml").read_text())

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
