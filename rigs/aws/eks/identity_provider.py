"""A cluster's OpenID Connect provider for people. Only its settings are kept."""

import uuid

from ..errors import Json, in_use, invalid_parameter, not_found
from .call import Call, new_update


def _provider(call: Call) -> Json:
    provider, name = call.cluster.identity_provider, call["identityProviderConfig"]["name"]
    if provider is None or provider["identityProviderConfigName"] != name:
        raise not_found(f"No identity provider config found for name: {name}.")
    return provider


def associate_identity_provider_config(call: Call) -> Json:
    cluster, oidc = call.cluster, call["oidc"]
    if cluster.identity_provider:
        raise in_use("A cluster can have only one OIDC identity provider.")
    if not oidc["issuerUrl"].startswith("https://"):
        raise invalid_parameter("The issuer's URL must begin with https://.")
    if any("system:" in oidc.get(prefix, "") for prefix in ("usernamePrefix", "groupsPrefix")):
        raise invalid_parameter("A prefix cannot contain system:.")
    path = f"identityproviderconfig/{cluster.name}/oidc/{oidc['identityProviderConfigName']}"
    cluster.identity_provider = {
        **oidc,
        "identityProviderConfigArn": call.place.arn("eks", f"{path}/{uuid.uuid4()}"),
        "clusterName": cluster.name,
        "tags": call.get("tags", {}),
        "status": "ACTIVE",
    }
    return {"update": new_update(cluster, "AssociateIdentityProviderConfig")}


def describe_identity_provider_config(call: Call) -> Json:
    return {"identityProviderConfig": {"oidc": _provider(call)}}


def list_identity_provider_configs(call: Call) -> Json:
    providers = filter(None, [call.cluster.identity_provider])
    configs = ({"type": "oidc", "name": each["identityProviderConfigName"]} for each in providers)
    return call.page("identityProviderConfigs", configs)


def disassociate_identity_provider_config(call: Call) -> Json:
    _provider(call)
    call.cluster.identity_provider = None
    return {"update": new_update(call.cluster, "DisassociateIdentityProviderConfig")}


HANDLERS = (
    associate_identity_provider_config,
    describe_identity_provider_config,
    disassociate_identity_provider_config,
    list_identity_provider_configs,
)
