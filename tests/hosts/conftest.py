import os
from pathlib import Path

import pytest

from rigs.hosts.commands import REPOSITORY
from rigs.hosts.handle import Rig
from rigs.hosts.support import obstacle
from tests.e2e.shared import cannot_run
from tests.hosts.project import Project

CALICO = "v3.32.1"


@pytest.fixture(scope="session")
def hosts_can_run():
    """For fixtures and tests that start a rig themselves."""
    if reason := obstacle():
        cannot_run(reason)


@pytest.fixture
def rig(hosts_can_run, tmp_path):
    with Rig(tmp_path / "rig") as started:
        yield started


@pytest.fixture(scope="module")
def project(hosts_can_run, tmp_path_factory):
    """With a rig of its own, as `project.rig`."""
    with Rig(tmp_path_factory.mktemp("rig")) as started:
        yield Project(started, tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="session")
def calico_manifests():
    """A folder with the files of Calico's manifests/, to give to `Rig.publish_files`."""
    beside = REPOSITORY.parent / f"shared/data/schemas/calico-{CALICO}"
    folder = Path(os.environ.get("TERRAKEEL_CALICO_MANIFESTS", beside))
    if not folder.is_dir():
        cannot_run(f"set TERRAKEEL_CALICO_MANIFESTS to the manifests folder of Calico {CALICO}")
    return folder
