"""Who a caller is, and what a role may do. Policies are read by action alone."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Any

from moto.iam.models import iam_backends

from .errors import Json
from .place import Place


@dataclass(frozen=True)
class Caller:
    account: str
    #: The user or role, with its path.
    principal_arn: str
    #: Differs between a role and a later one of the same name.
    principal_id: str
    session: str | None = None

    @property
    def arn_without_path(self) -> str:
        prefix, *_, name = self.principal_arn.split("/")
        return f"{prefix}/{name}"

    @property
    def arn(self) -> str:
        """As GetCallerIdentity reports it."""
        return session_arn(self.principal_arn, self.session) if self.session else self.principal_arn


@dataclass(frozen=True)
class Key:
    caller: Caller
    secret: str
    session_token: str | None = None
    #: In UTC, with no zone.
    expiration: datetime | None = None

    @property
    def has_expired(self) -> bool:
        return bool(self.expiration and self.expiration.replace(tzinfo=UTC) < datetime.now(UTC))


def session_arn(role_arn: str, session: str) -> str:
    _, partition, _, _, account, resource = role_arn.split(":", 5)
    return f"arn:{partition}:sts::{account}:assumed-role/{resource.split('/')[-1]}/{session}"


def find_key(access_key_id: str, region: str) -> Key | None:
    for account in list(iam_backends):
        place = Place(account, region)
        key = place.iam.access_keys.get(access_key_id)
        if key is None:
            continue
        if session := place.backend("sts").get_assumed_role_from_access_key(access_key_id):
            role_id = session.user_id.split(":")[0]
            caller = Caller(account, session.role_arn, role_id, session.session_name)
            return Key(caller, key.secret_access_key, session.session_token, session.expiration)
        if user := place.iam.users.get(key.user_name):
            return Key(Caller(account, user.arn, user.id), key.secret_access_key)
    return None


def has_account(account: str) -> bool:
    return account in iam_backends


def find_role(place: Place, arn: str | None) -> Any:
    return next((role for role in place.iam.roles.values() if role.arn == arn), None)


def find_principal(place: Place, arn: str) -> Any:
    user = next((user for user in place.iam.users.values() if user.arn == arn), None)
    return user or find_role(place, arn)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _allowing(document: str, action: str) -> list[Json]:
    return [
        statement
        for statement in as_list(json.loads(document)["Statement"])
        if statement["Effect"] == "Allow"
        and any(
            fnmatchcase(action.lower(), pattern.lower())
            for pattern in as_list(statement.get("Action", []))
        )
    ]


def trust_statements(role: Any, action: str, kind: str, principals: Iterable[str]) -> list[Json]:
    """The statements of the trust policy that let one of `principals` call `action`."""
    wanted = {*principals, "*"}
    return [
        statement
        for statement in _allowing(role.assume_role_policy_document, action)
        if statement["Principal"] == "*"
        or wanted.intersection(as_list(statement["Principal"].get(kind, [])))
    ]


def trusts_service(role: Any, service: str, action: str = "sts:AssumeRole") -> bool:
    names = [f"{service}.amazonaws.com"]
    if service == "ec2" and role.arn.startswith("arn:aws-cn:"):
        names.append("ec2.amazonaws.com.cn")
    return bool(trust_statements(role, action, "Service", names))


def _default_document(policy: Any) -> str:
    return str(next(version.document for version in policy.versions if version.is_default))


def missing_actions(place: Place, role: Any, actions: Iterable[str]) -> list[str]:
    documents = [*role.policies.values(), *map(_default_document, role.managed_policies.values())]
    boundary = place.iam.managed_policies.get(role.permissions_boundary_arn)
    return [
        action
        for action in actions
        if not any(_allowing(document, action) for document in documents)
        or (boundary and not _allowing(_default_document(boundary), action))
    ]
