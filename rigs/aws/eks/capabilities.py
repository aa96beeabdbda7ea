"""Capabilities. Nothing runs; the model keeps their settings, and their roles' access entries."""

import uuid

from .. import iam
from ..errors import Json, in_use, invalid_parameter, not_found
from . import access
from .call import Call, new_update, new_view


def _capability(call: Call) -> Json:
    if call["capabilityName"] not in call.cluster.capabilities:
        raise not_found(f"No capability found for name: {call['capabilityName']}.")
    return call.cluster.capabilities[call["capabilityName"]]


def _admit_role(call: Call) -> None:
    role = iam.find_role(call.place, call["roleArn"])
    if role is None or not iam.trusts_service(role, "capabilities.eks", "sts:TagSession"):
        raise invalid_parameter(f"{call['roleArn']} is missing or does not trust capabilities.")
    access.ensure_entry(access.cluster_with_entries(call), role.arn, "STANDARD")


def create_capability(call: Call) -> Json:
    cluster, name = call.cluster, call["capabilityName"]
    types = {other["type"] for other in cluster.capabilities.values()}
    if name in cluster.capabilities or call["type"] in types:
        raise in_use("The cluster already has a capability of this name or type.")
    argo = call.get("configuration", {}).get("argoCd")
    if (call["type"] == "ARGOCD") != (argo is not None):
        raise invalid_parameter("Argo CD, and no other type, needs the argoCd configuration.")
    _admit_role(call)
    if argo:
        argo.setdefault("namespace", "argocd")
        argo["serverUrl"] = f"https://{name}.capabilities.eks.invalid"
        argo["awsIdc"].setdefault("idcRegion", call.place.region)
        argo["awsIdc"]["idcManagedApplicationArn"] = f"{argo['awsIdc']['idcInstanceArn']}/{name}"
    path = f"capability/{cluster.name}/{call['type'].lower()}/{name}/{uuid.uuid4()}"
    cluster.capabilities[name] = {
        **new_view(cluster, call.get("tags")),
        **call.given("capabilityName", "type", "roleArn", "configuration"),
        **call.given("deletePropagationPolicy"),
        "arn": call.place.arn("eks", path),
        "status": "ACTIVE",
        "version": "1.0.0",
    }
    return {"capability": cluster.capabilities[name]}


def update_capability(call: Call) -> Json:
    capability = _capability(call)
    change = call.get("configuration", {}).get("argoCd")
    if change and capability["type"] != "ARGOCD":
        raise invalid_parameter("Only Argo CD has the argoCd configuration.")
    if call.get("roleArn", capability["roleArn"]) != capability["roleArn"]:
        _admit_role(call)
        call.cluster.entries.pop(capability["roleArn"], None)
    capability |= call.given("roleArn", "deletePropagationPolicy")
    if change:
        _update_argo(capability["configuration"]["argoCd"], change)
    owner = capability["capabilityName"]
    return {"update": new_update(call.cluster, "CapabilityUpdate", owner)}


def _update_argo(argo: Json, change: Json) -> None:
    roles = {each["role"]: each["identities"] for each in argo.pop("rbacRoleMappings", [])}
    mappings = change.get("rbacRoleMappings", {})
    for mapping in mappings.get("addOrUpdateRoleMappings", []):
        roles[mapping["role"]] = mapping["identities"]
    for mapping in mappings.get("removeRoleMappings", []):
        present = roles.get(mapping["role"], [])
        roles[mapping["role"]] = [each for each in present if each not in mapping["identities"]]
    if kept := [{"role": role, "identities": each} for role, each in roles.items() if each]:
        argo["rbacRoleMappings"] = kept
    if "networkAccess" in change:
        argo.pop("networkAccess", None)
        if change["networkAccess"].get("vpceIds"):
            argo["networkAccess"] = change["networkAccess"]


def describe_capability(call: Call) -> Json:
    return {"capability": _capability(call)}


def list_capabilities(call: Call) -> Json:
    return call.page("capabilities", call.cluster.capabilities.values())


def delete_capability(call: Call) -> Json:
    capability = call.cluster.capabilities.pop(_capability(call)["capabilityName"])
    call.cluster.entries.pop(capability["roleArn"], None)
    return {"capability": {**capability, "status": "DELETING"}}


HANDLERS = (
    create_capability,
    delete_capability,
    describe_capability,
    list_capabilities,
    update_capability,
)
