"""Turns an HTTP request into a call of a handler, using botocore's model of the service."""

import copy
import json
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

import botocore.session
from werkzeug.wrappers import Request

from ..errors import AwsError, Json, invalid_parameter
from . import (
    access,
    addons,
    capabilities,
    clusters,
    fargate,
    identity_provider,
    node_groups,
    pod_identity,
    tags,
    upgrades,
)
from .call import Call

MODEL = botocore.session.get_session().get_service_model("eks")
HANDLERS: dict[str, Callable[[Call], Json]] = {
    handler.__name__.title().replace("_", ""): handler
    for module in (
        access,
        addons,
        capabilities,
        clusters,
        fargate,
        identity_provider,
        node_groups,
        pod_identity,
        tags,
        upgrades,
    )
    for handler in module.HANDLERS
}
ROUTES = [
    (operation, re.compile(re.sub(r"\{(\w+)\+?\}", r"(?P<\1>[^/]+)", operation.http["requestUri"])))
    for operation in map(MODEL.operation_model, MODEL.operation_names)
]


def read_request(request: Request) -> tuple[str, Json]:
    path = urlsplit(request.environ["RAW_URI"]).path
    for operation, pattern in ROUTES:
        match = pattern.fullmatch(path)
        if not match or operation.http["method"] != request.method:
            continue
        parameters = json.loads(request.get_data() or b"{}")
        for name, shape in operation.input_shape.members.items():
            wire_name = shape.serialization.get("name", name)
            if shape.serialization.get("location") == "uri":
                parameters[name] = unquote(match[wire_name])
            elif values := request.args.getlist(wire_name):
                parameters[name] = values if shape.type_name == "list" else values[0]
        return operation.name, parameters
    raise AwsError(404, "UnknownOperationException", f"No operation at {request.method} {path}")


def perform(action: str, call: Call) -> Json:
    if action not in HANDLERS:
        raise NotImplementedError(f"the rig does not model eks:{action}")
    _validate(action, call.parameters, MODEL.operation_model(action).input_shape)
    # Handlers keep parts of the request, and the call log must not change with them.
    return HANDLERS[action](
        Call(call.cloud, call.place, call.caller, copy.deepcopy(call.parameters))
    )


def _validate(name: str, value: Any, shape: Any) -> None:
    """Required members, enumerations and limits, which the SDKs mostly leave to the server."""
    if shape.type_name == "structure":
        if missing := set(shape.required_members) - value.keys():
            raise invalid_parameter(f"{name} lacks {', '.join(sorted(missing))}.")
        for member in value.keys() & shape.members.keys():
            _validate(member, value[member], shape.members[member])
        return
    if shape.type_name == "list":
        for item in value:
            _validate(name, item, shape.member)
    elif shape.type_name == "map":
        for key, item in value.items():
            _validate(name, key, shape.key)
            _validate(f"{name}.{key}", item, shape.value)
    elif shape.type_name == "string" and shape.enum and value not in shape.enum:
        raise invalid_parameter(f"{name} must be one of {', '.join(shape.enum)}, not '{value}'.")
    if shape.type_name in ("integer", "string"):
        size = int(value) if shape.type_name == "integer" else len(value)
        if not shape.metadata.get("min", size) <= size <= shape.metadata.get("max", size):
            raise invalid_parameter(f"{name} is too short, long, small or large: '{value}'.")
