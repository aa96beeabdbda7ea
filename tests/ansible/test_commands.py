"""Which failures of a program are tried again."""

import pytest

from ansible.module_utils.node.commands import StepError, run_again_on


@pytest.fixture
def runs(tmp_path):
    return tmp_path / "runs"


def failing(runs, complaint, times):
    script = 'echo >> "$0"; [ "$(wc -l < "$0")" -gt "$2" ] || { echo "$1" >&2; exit 1; }; echo done'
    return "sh", "-c", script, runs, complaint, str(times)


@pytest.mark.parametrize("failures", [0, 1, 2])
def test_a_passing_failure_is_outlasted(runs, failures):
    assert run_again_on("busy", *failing(runs, "too busy", failures), tries=3) == "done\n"
    assert runs.read_text().count("\n") == failures + 1


@pytest.mark.parametrize(("complaint", "tried"), [("too busy", 3), ("broken", 1)])
def test_a_lasting_failure_or_another_is_reported(runs, complaint, tried):
    with pytest.raises(StepError, match=complaint):
        run_again_on("busy", *failing(runs, complaint, 3), tries=3)
    assert runs.read_text().count("\n") == tried
