"""The reference files, which lie beside the repository. Only CI insists on them."""

import os

import pytest

from tests.e2e.project import REPOSITORY


def read_shared(path):
    file = REPOSITORY.parent / "shared" / path
    if not file.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{file} is missing")
    return file.read_text()
