"""When a control plane component counts as restarted with its new manifest."""

from pathlib import Path

from ansible.module_utils.node import containers, control_plane, files
from ansible.module_utils.node.control_plane import Starts, await_restart


def outcome(monkeypatch, moments):
    """A moment has the number of new starts, whether the old container runs, and its health."""
    now = []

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
    return await_restart("kube-apiserver", Starts(set(), {"old"}), 60), tuple(now)


def test_the_old_containers_health_and_the_starts_that_it_blocks_do_not_count(monkeypatch):
    moments = [(2, True, True), (2, False, False), (3, False, False), (3, False, True)]
    assert outcome(monkeypatch, moments) == ("", moments[-1])


def test_three_failed_starts_end_the_wait_with_the_first_ones_log(monkeypatch):
    moments = [(1, True, True), (4, False, False), (5, False, True)]
    assert outcome(monkeypatch, moments) == ("1.log", moments[1])
