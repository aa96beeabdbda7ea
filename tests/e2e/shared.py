"""What a machine may lack, such as the reference files beside the repository. CI insists on it."""

import os

import pytest

from tests.e2e.project import REPOSITORY


def cannot_run(reason):
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def read_shared(path):
    file = REPOSITORY.parent / "shared" / path
    if not file.exists():
        cannot_run(f"{file} is missing")
    return file.read_text()
