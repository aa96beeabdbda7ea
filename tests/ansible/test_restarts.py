"""When a control plane component counts as restarted with its new manifest."""

from pathlib import Path

import pytest

from ansible.module_utils.node import containers, control_plane, files
from ansible.module_utils.node.control_plane import Starts, await_restart, roll_back


def simulate(monkeypatch, moments):
    """A moment has the number of new starts, whether the old container runs, and its health."""
    now = list(moments[0])

    def wait_until(condition, _seconds):
        for moment in moments:
            now[:] = moment
            if condition():
                return

    monkeypatch.setattr(control_plane, "wait_until", wait_until)
    monkeypatch.setattr(control_plane, "logs", lambda _: {Path(f"{n}.log") for n in range(now[0])})
    monkeypatch.setattr(containers, "running", lambda _: {"old"} if now[1] else set())
    monkeypatch.setattr(control_plane, "is_healthy", lambda _: now[2])
    monkeypatch.setattr(files, "read", str)
    return now


def outcome(monkeypatch, moments):
    now = simulate(monkeypatch, moments)
    return await_restart("kube-apiserver", Starts(set(), {"old"}), 60), tuple(now)


def test_the_old_containers_health_and_the_starts_that_it_blocks_do_not_count(monkeypatch):
    moments = [(2, True, True), (2, False, False), (3, False, False), (3, False, True)]
    assert outcome(monkeypatch, moments) == ("", moments[-1])


def test_three_failed_starts_end_the_wait_with_the_first_ones_log(monkeypatch):
    moments = [(1, True, True), (4, False, False), (5, False, True)]
    assert outcome(monkeypatch, moments) == ("1.log", moments[1])


def test_a_start_that_overlapped_the_old_container_is_shown_if_there_is_no_other(monkeypatch):
    moments = [(1, True, True), (1, False, False)]
    assert outcome(monkeypatch, moments) == ("0.log", moments[-1])


@pytest.mark.parametrize(
    ("moments", "last_lines"),
    [
        ([(1, False, False), (2, False, True)], []),
        ([(0, True, True)], []),
        ([(1, False, False), (4, False, False)], ["1.log"]),
    ],
    ids=["starts again", "never stopped", "stays down"],
)
def test_a_rollback_reports_a_component_that_stays_down(monkeypatch, tmp_path, moments, last_lines):
    simulate(monkeypatch, moments)
    manifest = tmp_path / "kube-apiserver.yaml"

    report = roll_back("kube-apiserver", {manifest: "old"}, 60)

    assert (report.splitlines()[-1:], manifest.read_text()) == (last_lines, "old")
