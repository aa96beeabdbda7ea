"""Instances, their boot disks, and the templates that groups create them from."""

from .. import machines
from ..calls import Call, Json, UnsupportedError, invalid, not_found, unknown
from ..world import LINKS, World, last_part, path_of
from . import catalog, facts, networks, store


def complete_template(world: World, template: Json) -> None:
    properties = template["properties"]
    _complete_properties(world, properties)
    store.check_labels(properties)


def create(world: World, collection: str, body: Json) -> Json:
    """Returns once the instance runs."""
    instance = store.new(world, collection, body)
    if any(each["name"] == instance["name"] for each in world.all("instances")):
        raise UnsupportedError("two instances of one name")
    subnet = _complete_properties(world, instance)
    if subnet["region"] != store.region_of(instance["zone"]):
        raise invalid("The subnetwork must be in the region of the instance.")
    [interface] = instance["networkInterfaces"]
    interface["networkIP"] = networks.take_internal(world, subnet, interface.get("networkIP"))
    for access in interface.get("accessConfigs", []):
        access["natIP"] = networks.take_public(world, access.get("natIP"))
    instance["machineType"] = _in_zone(instance, "machineTypes", instance["machineType"])
    _create_disk(world, instance)
    machines.start(world, store.put(world, instance))
    return instance


def delete(world: World, instance: Json) -> None:
    world.lock.wait_for(lambda: instance["status"] != "STAGING")
    machines.destroy(world, instance)
    for group in world.all("instanceGroups"):
        group["_members"] = [each for each in group["_members"] if each != instance["selfLink"]]
        group["size"] = len(group["_members"])
    store.remove(world, instance)
    [disk] = instance["disks"]
    if disk.get("autoDelete"):
        store.remove(world, world.get(disk["source"]))


def act(world: World, call: Call, instance: Json, verb: str) -> Json | None:
    [interface] = instance["networkInterfaces"]
    match verb:
        case "getGuestAttributes":
            return _guest_attributes(instance, call.request.args.get("queryPath", ""))
        case "setMetadata":
            instance["metadata"] = call.body
        case "deleteAccessConfig":
            interface["accessConfigs"] = []
        case "addAccessConfig":
            address = networks.take_public(world, call.body.get("natIP"))
            interface["accessConfigs"] = [_complete_access({**call.body, "natIP": address})]
        case "stop":
            machines.stop(world, instance)
        case "start":
            if instance["status"] == "TERMINATED":
                machines.start(world, instance)
        case _:
            raise unknown(call)
    return None


def _complete_properties(world: World, properties: Json) -> Json:
    """What instances and templates share. Returns the subnet."""
    if len(properties["disks"]) != 1 or len(properties["networkInterfaces"]) != 1:
        raise UnsupportedError("machines with several disks or interfaces")
    catalog.check_machine_type(properties["machineType"])
    [disk], [interface] = properties["disks"], properties["networkInterfaces"]
    wanted = disk["initializeParams"]
    smallest = int(catalog.image(world, wanted["sourceImage"])["diskSizeGb"])
    if int(wanted.get("diskSizeGb", smallest)) < smallest:
        raise invalid("Requested disk size cannot be smaller than the image size.")
    for key, value in {"deviceName": "persistent-disk-0", "mode": "READ_WRITE"}.items():
        disk.setdefault(key, value)

    subnet = store.resolve(world, interface, "subnetwork")
    interface |= {"name": "nic0", "network": subnet["network"]}
    for access in interface.get("accessConfigs", []):
        _complete_access(access)

    if (email := facts.account_of(properties)) and email not in world.accounts:
        raise invalid(f"The service account '{email}' does not exist.")
    scheduling = {key: each for key, each in properties.get("scheduling", {}).items() if each != ""}
    properties["scheduling"] = scheduling
    is_spot = scheduling.setdefault("provisioningModel", "STANDARD") == "SPOT"
    scheduling.setdefault("onHostMaintenance", "TERMINATE" if is_spot else "MIGRATE")
    scheduling.setdefault("automaticRestart", not is_spot)
    if is_spot:
        scheduling.setdefault("instanceTerminationAction", "STOP")
        if scheduling["automaticRestart"] or scheduling["onHostMaintenance"] != "TERMINATE":
            raise invalid("A Spot VM can neither restart automatically nor migrate.")
    for key in ("metadata", "tags"):
        properties.setdefault(key, {})["fingerprint"] = "cmlnIQ=="
    return subnet


def _complete_access(access: Json) -> Json:
    access |= {"name": "external-nat", "type": "ONE_TO_ONE_NAT", "networkTier": "PREMIUM"}
    return access


def _create_disk(world: World, instance: Json) -> None:
    [attached] = instance["disks"]
    wanted = attached.pop("initializeParams")
    image = catalog.image(world, wanted["sourceImage"])
    body = {
        "name": instance["name"],
        "sourceImage": image["selfLink"],
        "sizeGb": str(wanted.get("diskSizeGb", image["diskSizeGb"])),
        "type": _in_zone(instance, "diskTypes", wanted.get("diskType", "pd-standard")),
        "_debian": image["_debian"],
    }
    disk = store.put(world, store.new(world, f"{path_of(instance['zone'])}/disks", body))
    attached |= {"source": disk["selfLink"], "boot": True, "type": "PERSISTENT"}


def _in_zone(instance: Json, collection: str, name: str) -> str:
    return f"{LINKS}{path_of(instance['zone'])}/{collection}/{last_part(name)}"


def _guest_attributes(instance: Json, query: str) -> Json:
    if not facts.is_enabled(instance, "enable-guest-attributes"):
        raise invalid("Guest attributes endpoint access is disabled.")
    if query != "hostkeys/" or "_host_keys" not in instance:
        raise not_found(query)
    keys = instance["_host_keys"].items()
    items = [{"namespace": "hostkeys", "key": kind, "value": value} for kind, value in keys]
    return {"queryPath": query, "queryValue": {"items": items}}
