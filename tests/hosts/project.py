"""A user's working directory with a spec, in which terrakeel runs against the hosts rig."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress

from rigs.hosts.handle import KUBERNETES
from rigs.hosts.settings import spec_overlay
from rigs.paths import REPOSITORY
from rigs.timeouts import scale_flags
from tests.e2e.project import BINARY, ChangingSpec, children
from tests.e2e.report import errors
from tests.prerequisites import cannot_run

UP = ("up", "--yes", "--timeout", "8m")


class Project(ChangingSpec):
    def __init__(self, rig, directory):
        assert BINARY.exists(), "run `cargo build`, or set TERRAKEEL_BIN"
        self.rig = rig
        self.directory = directory
        #: The output directory. Every spec here has the example's name.
        self.output = directory / "shelf"
        #: All that terrakeel has printed.
        self.printed = ""
        #: What the user has exported.
        self.variables = {}
        shutil.copytree(REPOSITORY / "examples", directory / "examples")
        self.spec = {
            "extends": "examples/hosts-ha.yaml",
            "name": "shelf",
            **spec_overlay(KUBERNETES),
        }
        self.change({})

    def use(self, control_planes, workers=()):
        """These hosts in place of the example's."""

        def instead(names, hosts):
            return {**dict.fromkeys(names), **{host.name: host.address for host in hosts}}

        pools = {"workers": {"hosts": instead(("w1", "w2"), workers)}} if workers else None
        self.spec = {**self.spec, "controlPlane": None, "pools": None}
        self.change(
            {
                "controlPlane": {"hosts": instead(("cp1", "cp2", "cp3"), control_planes)},
                "pools": pools,
            }
        )

    @contextmanager
    def running(self, *arguments):
        """Gives the process, whose `stdout` and `stderr` are text once the context has ended."""
        print(f"$ terrakeel {' '.join(arguments)}")
        with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
            process = subprocess.Popen(
                self.rig.command(BINARY, *scale_flags(arguments)),
                cwd=self.directory,
                env=self.rig.environment() | self.variables,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                # So that a file has mode 0600 only if terrakeel sets it.
                umask=0o022,
            )
            try:
                yield process
                process.wait()
            finally:
                kill_with_children(process)
                stdout.seek(0)
                stderr.seek(0)
                process.stdout, process.stderr = stdout.read(), stderr.read()
                self.printed += process.stderr + process.stdout
                # pytest shows this when a test fails.
                print(process.stderr + process.stdout)

    def run(self, *arguments, status=0):
        """Runs terrakeel without a terminal, and returns what `--format json` prints."""
        with self.running(*arguments, "--format", "json") as process:
            pass
        assert process.returncode == status
        return json.loads(process.stdout)

    def up(self):
        return self.run(*UP)

    def create_with_release(self, commit):
        """Creates the spec's cluster with the playbooks of an earlier release."""
        git = ("git", "-C", REPOSITORY, "archive", commit, "ansible")
        archive = subprocess.run(git, capture_output=True)
        if archive.returncode != 0:
            cannot_run(f"this clone lacks the commit {commit}")
        self.run("render")
        earlier = self.directory / "earlier"
        shutil.copytree(self.output / "ansible/group_vars", earlier / "ansible/group_vars")
        for name in ("inventory.yml", "ssh_config"):
            shutil.copy(self.output / "ansible" / name, earlier / "ansible")
        subprocess.run(("tar", "-xC", earlier), input=archive.stdout, check=True)
        self.rig.run("ansible-playbook", "up.yml", cwd=earlier / "ansible")
        shutil.copy(earlier / "ansible/ca.crt", self.output / "ansible")
        return earlier / "ansible"

    def refusal(self, *arguments):
        """The errors of a command that must fail."""
        return errors(self.run(*arguments, status=1))

    def interrupt_up(self, is_time, command=UP):
        """Kills `up` and its playbook once `is_time(new events)`. False if it finished before."""
        known = len(self.events())
        with self.running(*command) as process:
            while process.poll() is None and not is_time(self.events()[known:]):
                time.sleep(0.1)
            kill_with_children(process)
        assert process.returncode in (0, -signal.SIGKILL)
        return process.returncode != 0

    def logs(self):
        return "".join(path.read_text() for path in sorted(self.output.glob("logs/*.log")))

    def events(self):
        """What the playbooks have reported, oldest first."""
        lines = self.logs().splitlines()
        return [
            json.loads(line) for line in lines if line.startswith('{"event') and line[-1] == "}"
        ]


def kill_with_children(process):
    if process.poll() is None:
        for pid in _family(process.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.wait()


@contextmanager
def playbook_paused(process):
    [playbook] = children(process.pid, "ansible-play")
    os.kill(playbook, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(playbook, signal.SIGCONT)


def _family(pid):
    """Each is stopped before its children are listed, so that it cannot start one more."""
    try:
        os.kill(pid, signal.SIGSTOP)
    except ProcessLookupError:
        return []
    return [pid, *(each for child in children(pid) for each in _family(child))]
