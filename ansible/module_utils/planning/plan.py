"""The problems and steps that a probe found, and the groups that carry the steps out."""

from collections import defaultdict
from dataclasses import asdict, dataclass

from ansible.module_utils.planning.survey import Host, Json, Survey


@dataclass(frozen=True)
class Problem:
    code: str
    message: str
    help: str


class Plan:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        # By a host's name. The whole cluster's are under "".
        self._steps: dict[str, list[str]] = defaultdict(list)
        self._sequence: list[tuple[str, str]] = []
        self._problems: dict[str, list[Problem]] = defaultdict(list)
        self._groups: dict[str, list[str]] = {host.name: [] for host in survey.hosts}
        #: What the roles need besides the groups.
        self.details: Json = {}
        #: What the report has besides the steps and the problems.
        self.findings: Json = {}
        self._warnings: list[Problem] = []

    @property
    def has_problems(self) -> bool:
        return any(self._problems.values())

    @property
    def has_steps(self) -> bool:
        return any(self._steps.values())

    def refuse(self, host: Host | None, code: str, message: str, help: str) -> None:
        self._problems[host.name if host else ""].append(Problem(code, message, help))

    def warn(self, code: str, message: str, help: str) -> None:
        self._warnings.append(Problem(code, message, help))

    def step(self, host: Host | None, sentence: str) -> None:
        self._steps[host.name if host else ""].append(sentence)
        self._sequence.append((host.name if host else "", sentence))

    def enlist(self, host: Host, group: str) -> None:
        if group not in self._groups[host.name]:
            self._groups[host.name].append(group)

    def hold_to(self, approved: Json) -> None:
        """Refuses any step that the report of an earlier probe lacks."""
        for name, steps in self._steps.items():
            allowed = (approved["hosts"].get(name, {}) if name else approved).get("steps", [])
            if extra := [step for step in steps if step not in allowed]:
                message = f"the approved plan did not include: {'; '.join(extra)}"
                help = "the hosts have changed since; run the command again for a new plan"
                self._problems[name].append(Problem("stale-plan", message, help))

    def for_templates(self) -> Json:
        problems = [
            f"{_prefix(name)}{each.message} ({each.help})"
            for name, found in self._problems.items()
            for each in found
        ]
        return {
            **self.details,
            "report": {**self._report(), **self.findings},
            "groups": self._groups,
            "problem_lines": problems,
            "warning_lines": [f"Warning: {each.message} ({each.help})" for each in self._warnings],
            "step_lines": [_prefix(name) + step for name, step in self._sequence],
        }

    def _report(self) -> Json:
        def findings(name: str) -> Json:
            problems = [asdict(each) for each in self._problems.get(name, [])]
            return {"steps": self._steps.get(name, []), "problems": problems}

        hosts = {
            host.name: {
                "state": self._survey.states[host.name],
                "version": host.facts.get("versions", {}).get("kubelet") or None,
                **findings(host.name),
            }
            for host in self._survey.hosts
        }
        warnings = [asdict(each) for each in self._warnings]
        strays = self._survey.strays
        return {
            "hosts": hosts,
            **findings(""),
            "warnings": warnings,
            "strays": strays,
            "has_api": bool(self._survey.cluster),
            "sequence": self._sequence,
        }


def _prefix(name: str) -> str:
    return f"{name}: " if name else ""
