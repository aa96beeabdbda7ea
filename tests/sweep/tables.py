"""Reads the case tables, and groups their cases into batches that can share each `up`."""

import json
from collections import Counter
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import yaml

#: From the mildest to the worst.
IMPACTS = ("none", "restart", "outage", "data-loss")
REFUSED = "refused"


def worst(impacts):
    return max(impacts, key=IMPACTS.index, default="none")


def is_worse(impact, other):
    return IMPACTS.index(impact) > IMPACTS.index(other)


def patched(target, patch):
    """Applies a JSON merge patch (RFC 7386)."""
    if not isinstance(patch, dict):
        return patch
    target = target if isinstance(target, dict) else {}
    result = target | {key: patched(target.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in result.items() if value is not None}


def leaves(value, path=()):
    """Each value that is not a map, by its path."""
    if not isinstance(value, dict) or not value:
        return {path: value}
    return {k: v for key, item in value.items() for k, v in leaves(item, (*path, key)).items()}


@dataclass(eq=False)
class Case:
    name: str
    #: The table's base, with the case's `given`.
    start: dict
    #: One for each transition. The last is empty, and so reverts.
    patches: list[dict]
    impacts: list[str]

    def __repr__(self):
        return self.name

    def paths(self):
        """What the transitions that are not refused write."""
        applied = zip(self.patches, self.impacts, strict=True)
        patches = [patch for patch, impact in applied if patch and impact != REFUSED]
        paths = [path for patch in patches for path in leaves(patch)]
        return [path[:-1] if _takes_its_parent(path) else path for path in paths]


def _takes_its_parent(path):
    # A pool of the other kind is a new pool, on which no other change would be tested, and `up`
    # changes one of kops's security groups at a time.
    return path[-1] == "managed" or path[:-1] == ("kops", "securityGroups")


def read_cases(platform):
    """Those that start from the same spec are together, and among them the mildest are first."""
    path = Path(__file__).with_name(f"{platform}.yaml")
    table = yaml.safe_load(path.read_text().replace("SWEEP_FILES", str(path.with_name("files"))))
    groups, names = {}, Counter()
    for row in table["cases"]:
        name = _name(row)
        names[name] += 1
        name += f"-{names[name]}" if names[name] > 1 else ""
        start = patched(table["base"], row.get("given", {}))
        case = Case(name, start, [*row["values"], {}], row["impact"])
        groups.setdefault(json.dumps(start), []).append(case)
    return [case for group in groups.values() for case in sorted(group, key=_harm)]


def _name(row):
    """The first field, with each `*` filled in, such as `pools.web.disk.size`."""
    steps, patch = [], row["values"][0]
    for step in row["fields"][0].replace("[]", "").split("."):
        steps.append(next(iter(patch)) if step == "*" else step)
        patch = patch.get(steps[-1]) if isinstance(patch, dict) else None
    return ".".join(steps)


def _harm(case):
    applied = worst(impact for impact in case.impacts if impact != REFUSED)
    return case.impacts[-1] == REFUSED, IMPACTS.index(applied), case.impacts


def spec_with(start, patches):
    return reduce(patched, patches, start)


def batches(cases, is_valid):
    """The cases of a batch have one start and the same impacts, and their patches fit together."""
    found = []
    for case in cases:
        batch = next((batch for batch in found if _fits(case, batch, is_valid)), None)
        if batch:
            batch.append(case)
        else:
            found.append([case])
    return found


def _fits(case, batch, is_valid):
    if (case.start, case.impacts) != (batch[0].start, batch[0].impacts):
        return False
    # Otherwise one loss would hide that the plan does not state another.
    if "data-loss" in case.impacts or any(_collide(case, other) for other in batch):
        return False
    return all(
        is_valid(spec_with(case.start, [each.patches[step] for each in (*batch, case)]))
        for step, impact in enumerate(case.impacts)
        if impact != REFUSED
    )


def _collide(case, other):
    return any(
        path[: len(other_path)] == other_path[: len(path)]
        for path in case.paths()
        for other_path in other.paths()
    )
