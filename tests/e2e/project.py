"""A user's working directory with a spec, in which terrakeel runs against a rig."""

import json
import os
import pty
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from rigs.aws.kubectl import Kubectl
from rigs.paths import REPOSITORY
from rigs.timeouts import scale_flags
from tests.e2e.report import errors

TARGET = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target")
BINARY = Path(os.environ.get("TERRAKEEL_BIN", TARGET / "debug/terrakeel")).resolve()
TOOLS = ("tofu", "terraform", "kubectl")
#: Saves Terraform and its providers a fifth of their processor time.
LESS_GARBAGE_COLLECTION = {"GOGC": "400"}
POLICY_OPTIONS = {"plan": ["--plan-only"], "status": ["--plan-only"], "up": [], "down": []}


def merged(base, change):
    """Merges maps and replaces anything else. None stays, for `extends` to act on."""
    if not (isinstance(base, dict) and isinstance(change, dict)):
        return change
    return {**base, **{key: merged(base.get(key), value) for key, value in change.items()}}


def is_change(call):
    """Assuming a role or locking a state does not count as a change."""
    is_lock = call["action"].endswith(".tflock") or "LockID" in str(call.get("parameters"))
    return call.get("writes") and not is_lock and call["action"] != "AssumeRole"


def children(pid, *name):
    listed = subprocess.run(["pgrep", "-P", str(pid), *name], capture_output=True, check=False)
    assert listed.returncode in (0, 1), listed.stderr
    return [int(each) for each in listed.stdout.split()]


class ChangingSpec:
    """For a project that keeps its `spec` as cluster.yaml in its `directory`."""

    def change(self, overlay):
        self.spec = merged(self.spec, overlay)
        (self.directory / "cluster.yaml").write_text(yaml.safe_dump(self.spec, sort_keys=False))

    @contextmanager
    def changed(self, overlay):
        """Changes the spec within the block."""
        before = self.spec
        self.change(overlay)
        try:
            yield
        finally:
            self.spec = before
            self.change({})


class Project(ChangingSpec):
    def __init__(self, rig, directory):
        assert BINARY.exists(), "run `cargo build`, or set TERRAKEEL_BIN"
        self.rig = rig
        self.directory = directory
        self.spec = {}
        self._is_enforced = False
        #: By the ARN of a role: what the user's own Terraform needs beyond the printed policies.
        self.own_policies = {}
        self.variables = {}
        shutil.copytree(REPOSITORY / "examples", directory / "examples")
        self._home = directory / "home"
        self._home.mkdir()
        self._programs = directory / "bin"
        self._programs.mkdir()
        self.install("terrakeel", BINARY)
        for tool in TOOLS:
            self.install(tool, shutil.which(tool))

    def install(self, name, path):
        """PATH holds only what is installed here, which shows that no AWS CLI is needed."""
        (self._programs / name).symlink_to(path)

    def uninstall(self, name):
        (self._programs / name).unlink()

    def install_aws_cli(self):
        self.install("aws", Path(os.environ["TERRAKEEL_CACHE"]) / "awscli/bin/aws")

    def extend(self, example, overlay=None):
        """Writes a cluster.yaml that extends one of examples/."""
        base = f"examples/{example}.yaml"
        name = yaml.safe_load((self.directory / base).read_text())["name"]
        self.spec = {"extends": base, "name": name}
        self.change(overlay or {})

    def environment(self, identity=None):
        values = self.rig.environment(identity)
        # The region has to come from the spec.
        del values["AWS_REGION"], values["AWS_DEFAULT_REGION"]
        return {
            **values,
            **self.variables,
            **LESS_GARBAGE_COLLECTION,
            "PATH": str(self._programs),
            "HOME": str(self._home),
        }

    def command(self, *arguments):
        return ["terrakeel", *scale_flags(arguments)]

    def start(self, *arguments, identity=None, stdin=subprocess.DEVNULL):
        print(f"$ terrakeel {' '.join(arguments)}")
        return subprocess.Popen(
            self.command(*arguments),
            cwd=self.directory,
            env=self.environment(identity),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # So that a file has mode 0600 only if terrakeel sets it.
            umask=0o022,
        )

    def finish(self, process, status=0):
        """Fails the test on any other exit status."""
        stdout, stderr = process.communicate()
        # pytest shows this when a test fails.
        print(stderr + stdout)
        assert process.returncode == status, [e for e in self.rig.instances() if e["problem"]]
        self.rig.wait_for_node_deletions()
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)

    def kill(self, process):
        """Kills terrakeel and Terraform, which has its own process group, as a power cut would."""
        # While stopped, terrakeel starts no other child and does not react when Terraform dies.
        process.send_signal(signal.SIGSTOP)
        for child in children(process.pid):
            with suppress(ProcessLookupError):
                os.killpg(child, signal.SIGKILL)
        process.kill()
        return self.finish(process, status=-signal.SIGKILL)

    def enforce_policies(self):
        """From now on each run may do only what `explain deployer` prints for its command."""
        self._is_enforced = True

    def policies(self, *options):
        """The deployer's IAM policies. An invalid spec has none."""
        return self._explanation(*options).get("policies", [])

    def _explanation(self, *options):
        command = self.command("explain", "deployer", "--format", "json", *options)
        result = subprocess.run(
            command, cwd=self.directory, env=self.environment(), capture_output=True
        )
        return json.loads(result.stdout)

    @contextmanager
    def _restricted(self, command, identity=None, status=0):
        if not self._is_enforced or command not in POLICY_OPTIONS:
            yield
            return
        identity, applied = identity or self.rig.deployer, self.directory / "applied.yaml"
        previous = ["--previous", applied.name] if applied.exists() else []
        holders = self._explanation(*POLICY_OPTIONS[command], *previous).get("identities", [])
        policies = {identity: [], **{it["role"] or identity: it["policies"] for it in holders}}
        for holder, documents in policies.items():
            self.rig.restrict(holder, documents + self.own_policies.get(holder, []))
        known = len(self.rig.events("access-denied"))
        try:
            yield
        finally:
            for holder in policies:
                self.rig.restrict(holder, None)
            # This includes denials that the provider ignores.
            assert self.rig.events("access-denied")[known:] == []
        if (command, status) == ("up", 0):
            shutil.copy(self.directory / "cluster.yaml", applied)

    def run(self, *arguments, identity=None, status=0):
        """Runs terrakeel without a terminal."""
        with self._restricted(arguments[0], identity, status):
            return self.finish(self.start(*arguments, identity=identity), status)

    def run_typing(self, answer, *arguments, status=0):
        """Runs terrakeel with a terminal for its input, on which `answer` is typed."""
        keyboard, terminal = pty.openpty()
        try:
            os.write(keyboard, f"{answer}\n".encode())
            with self._restricted(arguments[0], status=status):
                return self.finish(self.start(*arguments, stdin=terminal), status)
        finally:
            os.close(keyboard)
            os.close(terminal)

    def run_json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--format", "json", **options).stdout)

    def refusal(self, *arguments, identity=None):
        """The one error of a command that must fail, having changed nothing in AWS."""
        known = len(self.rig.calls())
        report = self.run_json(*arguments, identity=identity, status=1)
        assert [call["action"] for call in self.rig.calls()[known:] if is_change(call)] == []
        [error] = errors(report)
        return error

    def record_baseline(self):
        """Records the resources that exist before the cluster does."""
        self._baseline = self.rig.inventory()

    def orphans(self):
        """The resources created since `record_baseline`. Fails if an older one was deleted."""
        now = self.rig.inventory()
        assert self._baseline - now == set()
        return now - self._baseline

    def kubectl(self, identity=None, kubeconfig=None):
        """kubectl as `identity`, with the given file or what `terrakeel kubeconfig` prints."""
        if kubeconfig is None:
            kubeconfig = self.directory / "printed.kubeconfig"
            kubeconfig.write_text(self.run("kubeconfig").stdout)
        return Kubectl(kubeconfig, self.environment(identity))

    def inspector(self, cluster):
        """kubectl as an admin, whatever access the spec grants, for setup and assertions."""
        return Kubectl(self.rig.admin_kubeconfig(cluster), self.environment())
