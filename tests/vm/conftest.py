import pytest

from rigs.hosts.handle import Rig
from rigs.hosts.support import virtual_unsupported_reason
from tests.hosts.project import Project
from tests.prerequisites import cannot_run


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """With a rig of its own, as `project.rig`."""
    if reason := virtual_unsupported_reason():
        cannot_run(reason)
    with Rig(tmp_path_factory.mktemp("rig")) as started:
        yield Project(started, tmp_path_factory.mktemp("project"))
