"""The kube-system/aws-auth ConfigMap, which EKS both reads and writes."""

import copy
from collections.abc import Callable

import yaml

from ..errors import Json
from ..iam import Caller
from .client import Client

CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps"
NODE_USERNAME = "system:node:{{EC2PrivateDNSName}}"
NODE_GROUPS = ["system:bootstrappers", "system:nodes"]
NODE_ROW = {"username": NODE_USERNAME, "groups": NODE_GROUPS}
FARGATE_ROW = {
    "username": "system:node:{{SessionName}}",
    "groups": [*NODE_GROUPS, "system:node-proxier"],
}
# Server-side apply by anybody else conflicts with this owner, as it does on EKS.
AS_EKS = "?fieldManager=vpcLambda"


def _rows(config_map: Json | None, key: str) -> list[Json]:
    """Text that is not a list of rows maps nobody."""
    try:
        rows = yaml.safe_load((config_map or {}).get("data", {}).get(key, ""))
    except yaml.YAMLError:
        return []
    return [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []


def find_row(client: Client, caller: Caller) -> Json | None:
    """STS does not report a role's path, so a row that has one matches nobody."""
    config_map = client.find(f"{CONFIG_MAPS}/aws-auth")
    if caller.session:
        rows, field, arn = _rows(config_map, "mapRoles"), "rolearn", caller.arn_without_path
    else:
        rows, field, arn = _rows(config_map, "mapUsers"), "userarn", caller.principal_arn
    return next((row for row in reversed(rows) if str(row.get(field)).lower() == arn.lower()), None)


def _edit_roles(client: Client, edit: Callable[[list[Json]], list[Json]]) -> None:
    config_map = client.find(f"{CONFIG_MAPS}/aws-auth")
    before = _rows(config_map, "mapRoles")
    after = edit(before)
    if after == before:
        return
    body = {"metadata": {"name": "aws-auth"}, "data": {"mapRoles": yaml.safe_dump(after)}}
    if config_map is None:
        client.request("POST", f"{CONFIG_MAPS}{AS_EKS}", body)
    else:
        client.request("PATCH", f"{CONFIG_MAPS}/aws-auth{AS_EKS}", body)


def add_role(client: Client, arn: str, identity: Json) -> None:
    row = {"rolearn": arn, **copy.deepcopy(identity)}
    _edit_roles(
        client, lambda rows: rows if any(r.get("rolearn") == arn for r in rows) else [*rows, row]
    )


def remove_role(client: Client, arn: str) -> None:
    _edit_roles(client, lambda rows: [row for row in rows if row.get("rolearn") != arn])
