"""The tiers of the Python tests, and the order in which they run. See docs/contributing/testing.md.

A module that uses `project` tests one cluster: its tests are steps that share a rig and run in
order, and a step that fails skips the rest.
"""

import os
from collections import Counter

import pytest

from rigs.paths import SHARED
from rigs.timeouts import scaled
from tests.prerequisites import cannot_run

HAS_STEPS = pytest.StashKey[bool]()
FAILED_STEP = pytest.StashKey[str]()

TIMEOUT_SECONDS, SLOW_TIMEOUT_SECONDS = 900, 2400
#: The directories whose tests run real kubeadm clusters.
KUBEADM = ("hosts", "gce", "vm")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "project" in item.fixturenames:
            item.parent.stash[HAS_STEPS] = True
        is_slow = item.get_closest_marker("slow") is not None
        if is_slow and not config.getoption("--slow"):
            item.add_marker(pytest.mark.skip(reason="slow; pass --slow to run them"))
        seconds = SLOW_TIMEOUT_SECONDS if is_slow else TIMEOUT_SECONDS
        if not item.get_closest_marker("timeout"):
            item.add_marker(pytest.mark.timeout(scaled(seconds)))
    assign_workers(items)


def runs_kubeadm(module):
    if module.parent.name == "sweep":
        return module.stem.removeprefix("test_") in KUBEADM
    return module.parent.name in KUBEADM


def assign_workers(items):
    """Tests that share a rig need the same worker. xdist runs each group on one."""
    # A kubeadm cluster needs two cores, or its etcd misses heartbeats and loses its leader.
    max_clusters = max(1, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)) // 2)
    kubeadm_modules = sorted({item.path for item in items if runs_kubeadm(item.path)})
    for item in items:
        suite = item.path.parent.name
        if runs_kubeadm(item.path):
            group = f"kubeadm-{kubeadm_modules.index(item.path) % max_clusters}"
        elif suite == "rig":
            group = suite
        else:
            group = f"{suite}-{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_runtest_setup(item):
    if failed := item.parent.stash.get(FAILED_STEP, None):
        pytest.skip(f"an earlier step failed: {failed}")
    if item.get_closest_marker("comparison") and not SHARED.is_dir():
        cannot_run(f"the comparison tests need {SHARED}, which does not exist")


def pytest_runtest_makereport(item, call):
    has_failed = call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception)
    lacks_files = item.get_closest_marker("comparison") and not SHARED.is_dir()
    if has_failed and not lacks_files and HAS_STEPS in item.parent.stash:
        item.parent.stash[FAILED_STEP] = item.name


def pytest_terminal_summary(terminalreporter):
    """Prints one line for each reason. pytest's own summary has one for each test."""
    skipped = terminalreporter.stats.get("skipped", [])
    reasons = Counter(report.longrepr[2].removeprefix("Skipped: ") for report in skipped)
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"{count} skipped: {reason}", yellow=True)
