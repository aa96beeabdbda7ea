"""Values that are derived from Compute Engine's resources."""

from ..calls import Json
from ..world import World


def interface_of(instance: Json) -> Json:
    return dict(instance["networkInterfaces"][0])


def address_of(instance: Json) -> str:
    return str(interface_of(instance)["networkIP"])


def public_address_of(instance: Json) -> str | None:
    return next((each["natIP"] for each in interface_of(instance).get("accessConfigs", [])), None)


def account_of(instance: Json) -> str | None:
    return next((each["email"] for each in instance.get("serviceAccounts", [])), None)


def metadata_value(instance: Json, key: str) -> str:
    items = instance["metadata"].get("items", [])
    return next((each["value"] for each in items if each["key"] == key), "")


def is_enabled(instance: Json, key: str) -> bool:
    return metadata_value(instance, key).upper() == "TRUE"


def has_egress(world: World, instance: Json) -> bool:
    interface = interface_of(instance)
    region = world.get(interface["subnetwork"])["region"]
    return public_address_of(instance) is not None or any(
        nat["sourceSubnetworkIpRangesToNat"] != "LIST_OF_SUBNETWORKS"
        or interface["subnetwork"] in (each["name"] for each in nat["subnetworks"])
        for router in world.all("routers")
        if (router["network"], router["region"]) == (interface["network"], region)
        for nat in router.get("nats", [])
    )


def backends(world: World, service: Json) -> list[Json]:
    """The instances behind a backend service, healthy or not."""
    groups = [world.get(backend["group"]) for backend in service.get("backends", [])]
    return [world.get(link) for group in groups for link in group["_members"]]


def users_of_addresses(world: World) -> dict[str, str]:
    """From each address that is in use to the link of its user."""
    users = {rule["IPAddress"]: rule["selfLink"] for rule in world.all("forwardingRules")}
    for instance in world.all("instances"):
        for address in filter(None, (address_of(instance), public_address_of(instance))):
            users[address] = instance["selfLink"]
    return users
