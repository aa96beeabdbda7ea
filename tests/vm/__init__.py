"""kubeadm clusters on the hosts rig."""

import pytest

pytest.register_assert_rewrite("tests.hosts.checks", "tests.hosts.project")
