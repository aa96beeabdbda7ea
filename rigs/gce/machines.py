"""Runs instances as rig hosts, and does in them what Google's guest environment does."""

from rigs.hosts.host import Host

from . import fabric, metadata, os_login
from .calls import Json
from .compute import catalog, facts
from .world import World

#: A guest has a /32 and sends everything to the gateway, as a VPC has no shared link.
_ONLY_THE_GATEWAY = """
old=$(ip -4 -brief address show eth0 | awk '{ print $3 }')
ip address add "$1/32" dev eth0
ip address delete "$old" dev eth0
ip route replace "$2" dev eth0
ip route replace default via "$2" dev eth0
"""

_NEW_HOST_KEY = """
rm /etc/ssh/ssh_host_ed25519_key*
ssh-keygen -q -t ed25519 -N "" -f /etc/ssh/ssh_host_ed25519_key
systemctl try-restart ssh
"""

#: The name must lead to the rig's own server before the script can run.
_RUN_STARTUP_SCRIPT = """
line="$1 metadata.google.internal"
grep -qxF "$line" /etc/hosts || echo "$line" >> /etc/hosts
printf %s "$2" > /run/startup-script
systemd-run --unit=google-startup-scripts /bin/bash /run/startup-script
"""

#: The number that Google's agent marks its routes with.
_AGENT_ROUTES = ("table", "local", "proto", "66")


def start(world: World, instance: Json) -> None:
    """Returns once the instance runs. Its first start creates its disk."""
    instance["status"] = "STAGING"
    disk = world.get(instance["disks"][0]["source"])
    gateway = world.get(facts.interface_of(instance)["subnetwork"])["gatewayAddress"]
    is_first_boot = disk.get("_instance") != instance["id"]
    is_new_on_old_disk = is_first_boot and "_instance" in disk
    if is_new_on_old_disk:
        instance.pop("_host_keys", None)
    fabric.sync(world)
    try:
        with world.unlocked():
            host = _power_on(world, instance, disk)
            host.run("sh", "-ec", _ONLY_THE_GATEWAY, "sh", host.address, gateway)
            if is_new_on_old_disk:
                host.run("sh", "-ec", _NEW_HOST_KEY)
    except BaseException:
        instance["status"] = "TERMINATED"
        raise
    disk["_instance"] = instance["id"]
    instance |= {"status": "RUNNING", "_balanced": []}
    if is_first_boot:
        metadata.store_host_key(world, instance, *host.host_key.split())
    if script := facts.metadata_value(instance, "startup-script"):
        host.run("sh", "-ec", _RUN_STARTUP_SCRIPT, "sh", fabric.METADATA_SERVER, script)
    sync(world)


def stop(world: World, instance: Json) -> None:
    world.hosts.host(instance["name"]).power_off()
    instance["status"] = "TERMINATED"


def destroy(world: World, instance: Json) -> None:
    host = world.hosts.host(instance["name"])
    processes = host.run("ps", "-e", "-o", "args=").splitlines() if host.is_on else []
    world.record("instance-deleted", name=host.name, processes=processes)
    host.destroy()


def sync(world: World) -> None:
    """Brings the network and the guests in line with the resources."""
    fabric.sync(world)
    for instance in world.all("instances"):
        if instance["status"] == "RUNNING":
            host = world.hosts.host(instance["name"])
            _sync_logins(world, instance, host)
            _sync_balanced_addresses(world, instance, host)


def _power_on(world: World, instance: Json, disk: Json) -> Host:
    if "_instance" in disk:
        host = world.hosts.host(instance["name"])
        host.power_on()
        return host
    return world.hosts.boot(
        instance["name"],
        facts.address_of(instance),
        debian=disk["_debian"],
        memory_mib=catalog.memory_mib(instance["machineType"]),
        user=None,
        known=False,
    )


def _sync_logins(world: World, instance: Json, host: Host) -> None:
    present, wanted = instance.setdefault("_logins", {}), os_login.admins(world, instance)
    for user in wanted.keys() | present.keys():
        keys = "\n".join(wanted.get(user, []))
        if user not in present:
            host.add_user(user, keys)
        elif keys != present[user]:
            if not keys:
                world.record("login-revoked", name=host.name)
            host.write(f"/home/{user}/.ssh/authorized_keys", f"{keys}\n", 0o600)
        present[user] = keys


def _sync_balanced_addresses(world: World, instance: Json, host: Host) -> None:
    """A backend takes its balancers' addresses as its own, so it answers its own connections."""
    wanted = [
        rule["IPAddress"]
        for rule in world.all("forwardingRules")
        if instance in facts.backends(world, world.get(rule["backendService"]))
    ]
    for address in {*wanted} ^ {*instance["_balanced"]}:
        verb = "add" if address in wanted else "delete"
        host.run("ip", "route", verb, "local", address, "dev", "eth0", *_AGENT_ROUTES)
    instance["_balanced"] = wanted
