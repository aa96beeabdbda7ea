"""The result of a probe: problems, warnings, steps, and the host groups that run the steps."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field
from typing import Literal

from ansible.module_utils.planning.cluster_state import ClusterState, Host, Json


@dataclass(frozen=True)
class Problem:
    code: str
    message: str
    help: str


#: What a step does to workloads.
Impact = Literal["none", "restart", "outage", "data-loss"]
_IMPACTS: tuple[Impact, ...] = ("none", "restart", "outage", "data-loss")
_POOL_LABEL = "terrakeel/pool"


@dataclass
class Effect:
    impact: Impact = "none"
    #: What the user names to accept an outage.
    address: str | None = None
    #: How many nodes of each pool the step drains, and whether they leave the cluster.
    drains: dict[str, int] = field(default_factory=dict)
    removes: bool = False

    def add_drain(self, node: Json) -> None:
        pool = node["labels"].get(_POOL_LABEL, "control-plane")
        self.drains[pool] = self.drains.get(pool, 0) + 1


class Plan:
    """A step or problem with a `host` of None concerns the whole cluster."""

    def __init__(self, state: ClusterState) -> None:
        self._state = state
        # These three hold host names, and "" for the whole cluster.
        self._steps: dict[str, list[str]] = defaultdict(list)
        self._sequence: list[tuple[str, str]] = []
        self._problems: dict[str, list[Problem]] = defaultdict(list)
        #: By description, which several hosts may share.
        self._effects: dict[str, Effect] = defaultdict(Effect)
        self._warnings: list[Problem] = []
        self._groups: dict[str, list[str]] = {host.name: [] for host in state.hosts}
        #: Values that the roles read as `probe_plan.NAME`.
        self.variables: Json = {}
        #: Fields of the JSON report that only one playbook has.
        self.report_fields: Json = {}
        #: Nodes that are not in the inventory, and that this run leaves alone.
        self.unmanaged_nodes = list(state.unmanaged_nodes)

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

    def add_step(self, host: Host | None, description: str, impact: Impact) -> Effect:
        name = host.name if host else ""
        self._steps[name].append(description)
        self._sequence.append((name, description))
        effect = self._effects[description]
        effect.impact = max(effect.impact, impact, key=_IMPACTS.index)
        return effect

    def add_to_group(self, host: Host, group: str) -> None:
        if group not in self._groups[host.name]:
            self._groups[host.name].append(group)

    def is_in_group(self, host: Host, group: str) -> bool:
        return group in self._groups[host.name]

    def check_approved(self, approved: Json) -> None:
        """Refuses any step that is not in `approved`, the report of an earlier probe."""
        for name, steps in self._steps.items():
            section = approved["hosts"].get(name, {}) if name else approved
            if unapproved := [step for step in steps if step not in section.get("steps", [])]:
                message = f"the approved plan did not include: {'; '.join(unapproved)}"
                help = "the hosts have changed since that plan; run the command again for a new one"
                self._problems[name].append(Problem("stale-plan", message, help))

    def for_templates(self) -> Json:
        problem_lines = []
        for name, problems in self._problems.items():
            problem_lines += [f"{_prefix(name)}{each.message} ({each.help})" for each in problems]
        return {
            **self.variables,
            "report": self._report(),
            "groups": self._groups,
            "problem_lines": problem_lines,
            "warning_lines": [f"Warning: {each.message} ({each.help})" for each in self._warnings],
            "step_lines": [_prefix(name) + step for name, step in self._sequence],
        }

    def _report(self) -> Json:
        """terrakeel reads this, so its keys must not change."""
        hosts = {}
        for host in self._state.hosts:
            version = host.facts["versions"]["kubelet"] if host.facts else ""
            hosts[host.name] = {
                "state": self._state.host_states[host.name],
                "version": version or None,
                **self._report_section(host.name),
            }
        return {
            "hosts": hosts,
            **self._report_section(""),
            "warnings": [asdict(each) for each in self._warnings],
            "strays": self.unmanaged_nodes,
            "has_api": bool(self._state.cluster),
            "sequence": self._sequence,
            "effects": {step: asdict(effect) for step, effect in self._effects.items()},
            **self.report_fields,
        }

    def _report_section(self, name: str) -> Json:
        problems = [asdict(each) for each in self._problems.get(name, [])]
        return {"steps": self._steps.get(name, []), "problems": problems}


def _prefix(name: str) -> str:
    return f"{name}: " if name else ""
