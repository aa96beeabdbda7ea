"""A call, and what several services' checks have in common."""

import re
from dataclasses import dataclass, field

from ..cloud import Cloud
from ..errors import Json
from ..place import Place
from .policy import Check, Context, tag_keys

FLAT_TAG = re.compile(r"(.*Tags?(\.member)?\.\d+)\.Key")


@dataclass(frozen=True)
class Request:
    cloud: Cloud
    place: Place
    service: str
    action: str
    parameters: Json
    body: bytes
    #: With lower-case names.
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.service}:{self.action}"

    def get(self, *names: str) -> str:
        """The first of these parameters that is there."""
        return next((self.parameters[name] for name in names if self.parameters.get(name)), "")

    def tags(self, prefix: str = "Tag") -> dict[str, str]:
        """In any protocol's form. `prefix` chooses among those of a query."""
        given = self.parameters.get("tags") or self.parameters.get("Tags") or {}
        if isinstance(given, list):
            return {t.get("Key") or t["TagKey"]: t.get("Value") or t.get("TagValue") for t in given}
        flat = [FLAT_TAG.fullmatch(name) for name in self.parameters if name.startswith(prefix)]
        return given or {self.get(it[0]): self.get(f"{it[1]}.Value") for it in flat if it}

    def on(
        self, resource: str, tagger: str = "TagResource", context: Context | None = None
    ) -> list[Check]:
        """The call's own check and, if it sets tags, that of the action which tags."""
        context = {**(context or {}), **tag_keys("Request", self.tags())}
        actions = [self.name, *([f"{self.service}:{tagger}"] if self.tags() else [])]
        return [Check(action, resource, context) for action in actions]

    def iam_arn(self, resource: str) -> str:
        return f"arn:{self.place.partition}:iam::{self.place.account}:{resource}"

    def linking(self, service: str) -> Check:
        """As in an account that has never used the service."""
        name = f"{service}.amazonaws.com"
        role = self.iam_arn(f"role/aws-service-role/{name}/AWSServiceRole")
        return Check("iam:CreateServiceLinkedRole", role, {"iam:AWSServiceName": name})


def passing(role: str, service: str) -> Check:
    return Check("iam:PassRole", role, {"iam:PassedToService": f"{service}.amazonaws.com"})


def as_tags(pairs: list[Json] | None) -> dict[str, str]:
    return {pair["Key"]: pair["Value"] for pair in pairs or []}
