import pytest

from rigs.aws.environment import OTHER_ACCOUNT
from rigs.aws.handle import Rig
from tests.e2e.project import Project
from tests.e2e.shop import create_shop


def new_account(kind, request, tmp_path_factory):
    """A new account, in the region that the module's `region` mark names."""
    mark = request.node.get_closest_marker("region")
    with kind(
        tmp_path_factory.mktemp("rig"), mark.args[0] if mark else "ap-northeast-1"
    ) as started:
        yield started
        assert started.events("rig-defect") == []
        assert started.events("request-blocked") == []


@pytest.fixture(scope="module")
def rig(request, tmp_path_factory):
    yield from new_account(Rig, request, tmp_path_factory)


@pytest.fixture(scope="module")
def project(rig, tmp_path_factory):
    return Project(rig, tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="module")
def shop(rig):
    return create_shop(rig)


@pytest.fixture(scope="module")
def admin(rig):
    """The admin of eks-aws-auth.yaml."""
    return rig.create_user("developer")


@pytest.fixture(scope="module")
def viewer(rig):
    """The viewer of eks-aws-auth.yaml: a role with a path."""
    return rig.create_role("support", "/teams/")


@pytest.fixture(scope="module")
def stranger(rig):
    """A user of the right account whom no spec mentions."""
    return rig.create_user("stranger")


@pytest.fixture(scope="module")
def outsider(rig):
    """A user of the wrong account."""
    return rig.create_user("outsider", OTHER_ACCOUNT)
