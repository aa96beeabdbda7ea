"""What a test does on a machine that lacks something, such as root or QEMU."""

import os

import pytest


def cannot_run(reason):
    """Skips the test. In CI it fails instead, so that a job cannot pass by skipping."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
