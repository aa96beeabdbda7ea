"""Takes batches of cases through their transitions on a cluster in a rig."""

import json
import subprocess
import time
from contextlib import ExitStack, nullcontext

import pytest

from tests.e2e.project import BINARY
from tests.e2e.report import codes, errors
from tests.sweep.tables import REFUSED, batches, is_worse, spec_with, worst

#: The output directory, which stays the same when a case changes the cluster's name.
OUTPUT = ("--out", "output")
#: The codes with which a guard refuses. Any other error is a failure.
REFUSALS = (
    "foreign-folder",
    "foreign-host",
    "impossible-change",
    "quorum-at-risk",
    "state-mismatch",
    "unmanaged-cluster",
    "unsafe-init",
    "wrong-account",
)


class Sweep:
    """`new_cluster(directory)` is a context that gives a cluster, such as an `AwsCluster`."""

    def __init__(self, cases, new_cluster, directories):
        self._new_cluster = new_cluster
        self._directories = directories
        self._scratch = directories.mktemp("check")
        self._batches = batches(cases, self._passes_check)
        self._problems = {}
        self._stack = ExitStack()
        self._cluster = self._start = None

    def close(self):
        self._cluster = self._start = None
        self._stack.close()

    def _passes_check(self, spec):
        (self._scratch / "cluster.yaml").write_text(json.dumps(spec))
        check = subprocess.run([BINARY, "check"], cwd=self._scratch, capture_output=True)
        return check.returncode == 0

    def verify(self, case):
        """The first case of a batch runs it, and the others share the result."""
        batch = next(batch for batch in self._batches if case in batch)
        if batch[0] not in self._problems:
            self._problems[batch[0]] = ["the batch did not finish; see its first case"]
            self._problems[batch[0]] = self._run(batch)
        problems = self._problems[batch[0]]
        if problems:
            pytest.fail("\n".join([*problems, f"in the batch {batch}"]), pytrace=False)

    def _run(self, batch):
        is_reusable = False
        try:
            if self._start != batch[0].start:
                self._create(batch[0].start)
            run = BatchRun(self._cluster, batch)
            is_reusable = run.run()
            problems = run.problems + self._cluster.rig_defects()
            print(*(f"problem: {each}" for each in problems), sep="\n")
            is_reusable &= not self._cluster.rig_defects()
            return problems
        finally:
            if not is_reusable:
                self.close()

    def _create(self, spec):
        self.close()
        self._cluster = self._stack.enter_context(
            self._new_cluster(self._directories.mktemp("rig"))
        )
        assert errors(up(self._cluster, spec)) == []
        self._start = spec


def up(cluster, spec, expected="none"):
    """Runs `up`, and again with the names that it asks for. The impact is the worst one stated."""
    allowed, impacts = [], []
    while True:
        flags = [f"--allow-destroy={name}" for name in allowed]
        # No drain breaks a budget, so whoever means to leave pods with no node has to remove it.
        strands_pods = expected == "outage" and any(name.startswith("pool/") for name in allowed)
        with cluster.workload.without_budget() if strands_pods else nullcontext():
            report = cluster.terrakeel(spec, "up", "--yes", "--timeout", "3m", *OUTPUT, *flags)
        # A run that fails early states nothing.
        impacts.append(report.get("impact", "none"))
        asked = [name for name in report.get("allowDestroy", []) if name not in allowed]
        if set(codes(report)) != {"protected-resource"} or not asked:
            return report | {"impact": worst(impacts)}
        allowed += asked


class BatchRun:
    def __init__(self, cluster, batch):
        self._cluster = cluster
        self._batch = batch
        self._start = batch[0].start
        #: The patch of each case that the cluster has now.
        self._applied = {case: {} for case in batch}
        self.problems = []

    def run(self):
        """Returns whether the cluster is back at its start."""
        self._cluster.workload.spread()
        before = self._cluster.inventory()
        for step, expected in enumerate(self._batch[0].impacts):
            if expected == REFUSED:
                self._expect_refusals(step)
            elif not self._apply(step, expected):
                return False
        return self._batch[0].impacts[-1] != REFUSED and self._is_restored(before)

    def _expect_refusals(self, step):
        """One case at a time, since one refusal would hide that another is missing."""
        for case in self._batch:
            spec = spec_with(self._start, (self._applied | {case: case.patches[step]}).values())
            report = self._cluster.terrakeel(spec, "plan", *OUTPUT)
            print(f"transition {step + 1} of {case}: refused with {codes(report)}")
            if not set(codes(report)) & set(REFUSALS):
                found = errors(report) or f"a plan with the impact {report['impact']}"
                self.problems.append(f"transition {step + 1} of {case} is not refused: {found}")

    def _apply(self, step, expected):
        self._applied = {case: case.patches[step] for case in self._batch}
        started = time.monotonic()
        with self._cluster.observing() as seen:
            report = up(self._cluster, spec_with(self._start, self._applied.values()), expected)
        stated, observed = report["impact"], worst(impact for impact, _ in seen)
        summary = (
            f"transition {step + 1}: expected {expected}, stated {stated}, observed {observed}"
        )
        print(f"{summary}, in {time.monotonic() - started:.0f} s, for {self._batch}")
        if errors(report):
            self.problems.append(f"transition {step + 1} failed: {errors(report)}")
            return False
        if is_worse(observed, stated) or is_worse(observed, expected):
            evidence = [what for impact, what in seen if impact == observed]
            self.problems.append(f"{summary}: {evidence}")
        elif is_worse(expected, stated):
            self.problems.append(summary)
        return True

    def _is_restored(self, before):
        known = len(self.problems)
        after = self._cluster.inventory()
        if after != before:
            lost, left = sorted(before - after), sorted(after - before)
            self.problems.append(f"the revert does not bring back {lost}, and leaves {left}")
        plan = self._cluster.terrakeel(self._start, "plan", *OUTPUT)
        busy = [root for root in plan.get("roots", []) if root["status"] != "unchanged"]
        if busy or errors(plan):
            self.problems.append(f"the plan after the revert is not empty: {busy or errors(plan)}")
        return len(self.problems) == known
