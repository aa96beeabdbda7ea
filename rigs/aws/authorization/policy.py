"""Whether policies allow one action on one resource."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from moto.iam.policy_validation import IAMPolicyDocumentValidator

from ..errors import Json
from ..iam import as_list

LONGEST_POLICY = 6144
MAX_POLICIES = 10

Context = dict[str, str | list[str]]


@dataclass(frozen=True)
class Check:
    """One of the questions that AWS asks IAM for a call."""

    action: str
    resource: str = "*"
    context: Context = field(default_factory=dict)


def tag_keys(kind: str, tags: dict[str, str]) -> Context:
    """`kind` is Resource or Request."""
    names: Context = {"aws:TagKeys": list(tags)} if kind == "Request" and tags else {}
    return {**names, **{f"aws:{kind}Tag/{key}": value for key, value in tags.items()}}


def statements(documents: list[Json]) -> list[Json]:
    """Refuses what IAM would, and what `allows` would misjudge."""
    if len(documents) > MAX_POLICIES:
        raise ValueError(f"a role takes {MAX_POLICIES} policies")
    for document in documents:
        text = json.dumps(document, separators=(",", ":"))
        if len(text) > LONGEST_POLICY:
            raise ValueError(f"a policy has {len(text)} characters")
        IAMPolicyDocumentValidator(text).validate()
    found = [each for document in documents for each in as_list(document["Statement"])]
    if any(each["Effect"] != "Allow" or {"NotAction", "NotResource"} & {*each} for each in found):
        raise NotImplementedError("the rig evaluates only Allow, with Action and Resource")
    return found


def allows(statement: Json, check: Check) -> bool:
    actions, resources = as_list(statement["Action"]), as_list(statement["Resource"])
    account = str(check.context["aws:PrincipalAccount"])
    return (
        any(like(check.action.lower(), action.lower()) for action in actions)
        and any(
            arn_like(check.resource, resource.replace("${aws:PrincipalAccount}", account))
            for resource in resources
        )
        and all(
            _holds(operator, check.context.get(key), as_list(wanted))
            for operator, keys in statement.get("Condition", {}).items()
            for key, wanted in keys.items()
        )
    )


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."))


def like(text: str, pattern: str) -> bool:
    return bool(_compiled(pattern).fullmatch(text))


def arn_like(arn: str, pattern: str) -> bool:
    """A wildcard stays within one of an ARN's six parts."""
    parts, patterns = arn.split(":", 5), pattern.split(":", 5)
    return pattern == "*" or (len(parts) == len(patterns) and all(map(like, parts, patterns)))


COMPARISONS: dict[str, Callable[[str, str], bool]] = {
    "StringEquals": str.__eq__,
    "StringLike": like,
    "ArnEquals": arn_like,
    "ArnLike": arn_like,
}


def _holds(operator: str, actual: str | list[str] | None, wanted: list[str]) -> bool:
    if operator == "Null":
        return json.dumps(actual is None) in wanted
    if "Not" in operator:
        return not _holds(operator.replace("Not", ""), actual, wanted)
    quantifier, _, name = operator.rpartition(":")
    compare = COMPARISONS[name.removesuffix("IfExists")]
    if actual is None:
        return name.endswith("IfExists") or quantifier == "ForAllValues"
    fits = [any(compare(one, each) for each in wanted) for one in as_list(actual)]
    return all(fits) if quantifier == "ForAllValues" else any(fits)
