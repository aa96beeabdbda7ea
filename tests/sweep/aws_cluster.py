"""An EKS or kops cluster in the AWS rig, as the sweep drives it."""

import json
from contextlib import contextmanager
from pathlib import Path

from tests.sweep import aws_account, fargate
from tests.sweep.aws_observer import Observer, without_ids
from tests.sweep.placeholders import filled
from tests.sweep.workload import Workload

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA ops"
#: On a node's disk, the volume would make every roll state `data-loss` and hide its own impact.
FILE_SYSTEM = {"csi": {"driver": "efs.csi.aws.com", "volumeHandle": "fs-0a000000000000001"}}


class AwsCluster:
    def __init__(self, project, name, os):
        self._project = project
        self._name = name
        rig = project.rig
        self._real = aws_account.prepare(rig, os)
        self._observer = Observer(rig)
        self.workload = Workload(self._kubectl, rig.environment(), FILE_SYSTEM, binds_claims=False)
        key = Path(project.environment()["HOME"], ".ssh/sweep.pub")
        key.parent.mkdir()
        key.write_text(PUBLIC_KEY)

    def _kubectl(self, *arguments):
        kubeconfig = self._project.rig.admin_kubeconfig(self._name)
        return ["kubectl", f"--kubeconfig={kubeconfig}", *arguments]

    def terrakeel(self, spec, *arguments):
        (self._project.directory / "cluster.yaml").write_text(filled(spec, self._real))
        stdout, stderr = self._project.start(*arguments, "--format", "json").communicate()
        print(stderr)
        self._create_launch_templates()
        return json.loads(stdout)

    def _create_launch_templates(self):
        rig, has_them = self._project.rig, any(key.startswith("lt-") for key in self._real)
        if not has_them and f"eks-cluster {self._name}" in rig.inventory():
            image = self._real[aws_account.IMAGE]
            self._real |= aws_account.create_launch_templates(rig, self._name, image)

    @contextmanager
    def observing(self):
        seen = []
        with (
            fargate.running_pods(self._project.rig, self._name),
            self.workload.observing(seen),
            self._observer.observing(seen),
        ):
            yield seen

    def rig_defects(self):
        rig = self._project.rig
        return [str(each) for each in rig.events("rig-defect") + rig.events("request-blocked")]

    def inventory(self):
        return without_ids([*self._observer.inventory(), *self.workload.nodes()])


@contextmanager
def new_cluster(rig_type, project_type, name, os, directory):
    with rig_type(directory / "rig", "eu-west-1") as rig:
        (directory / "project").mkdir()
        yield AwsCluster(project_type(rig, directory / "project"), name, os)
