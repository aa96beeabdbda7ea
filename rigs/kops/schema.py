"""Checks a manifest against kops's CRDs. Unlike kops, it forbids a field that they lack."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from rigs.aws.errors import Json

from . import VERSION
from .errors import KopsError, OutOfBoundsError

SHARED = Path(os.environ.get("TERRAKEEL_SHARED", Path(__file__).parents[3] / "shared"))
CRDS = SHARED / f"data/schemas/kops-v{VERSION}"
PLURALS = {"Cluster": "clusters", "InstanceGroup": "instancegroups"}
TYPES = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    # A quantity, or a count that may be a percentage.
    None: (int, float, str),
}
TEXTS = {"type": "object", "additionalProperties": {"type": "string"}}
#: The CRDs leave this part to Kubernetes.
METADATA = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "creationTimestamp": {"type": "string"},
        "generation": {"type": "integer"},
        "labels": TEXTS,
        "annotations": TEXTS,
    },
}


@cache
def _schema(kind: str) -> Json:
    crd = yaml.load((CRDS / f"kops.k8s.io_{PLURALS[kind]}.yaml").read_text(), yaml.CSafeLoader)
    schema = dict(crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"])
    schema["properties"]["metadata"] = METADATA
    return schema


def check(document: Any) -> None:
    if not isinstance(document, dict) or "kind" not in document:
        raise KopsError("Object 'Kind' is missing")
    if document.get("apiVersion") != "kops.k8s.io/v1alpha2" or document["kind"] not in PLURALS:
        raise OutOfBoundsError("only a Cluster or InstanceGroup of kops.k8s.io/v1alpha2 will do")
    if unknown := list(_unknown_fields(document, _schema(document["kind"]), document["kind"])):
        raise OutOfBoundsError(f"kops would ignore {', '.join(unknown)}")


def _unknown_fields(value: Any, schema: Json, path: str) -> Iterator[str]:
    """Raises for a value of the wrong type, as kops does."""
    if value is None:
        return
    if type(value) not in TYPES[schema.get("type")]:
        kind = "number" if type(value) in (int, float) else type(value).__name__
        raise KopsError(f"json: cannot unmarshal {kind} into {path} of type {schema.get('type')}")
    if isinstance(value, str) and not re.search(schema.get("pattern", ""), value):
        raise KopsError(f"{path}: {value!r} does not match {schema['pattern']}")
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _unknown_fields(item, schema["items"], f"{path}[{index}]")
    if isinstance(value, dict):
        if missing := [key for key in schema.get("required", []) if key not in value]:
            raise OutOfBoundsError(f"{path} lacks {missing[0]}")
        for key, item in value.items():
            inner = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
            if inner:
                yield from _unknown_fields(item, inner, f"{path}.{key}")
            else:
                yield f"{path}.{key}"
