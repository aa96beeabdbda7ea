import pytest

from rigs.kops.handle import Rig
from rigs.kops.schema import CRDS
from tests.e2e.conftest import new_account
from tests.e2e.shared import cannot_run
from tests.kops.needs import RECORDED
from tests.kops.project import Project


@pytest.fixture(scope="module")
def rig(request, tmp_path_factory):
    if not (CRDS.is_dir() and RECORDED.is_dir()):
        cannot_run(f"kops's CRDs and recorded needs are not in {CRDS} and {RECORDED}")
    yield from new_account(Rig, request, tmp_path_factory)


@pytest.fixture(scope="module")
def project(rig, tmp_path_factory):
    yield Project(rig, tmp_path_factory.mktemp("project"))
    assert rig.events("kops-refused") == []


@pytest.fixture(scope="module")
def stranger(rig):
    return rig.create_user("stranger")
