"""Lists etcd's members and checks their health, from this control plane node."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

from ansible.module_utils.node import api
from ansible.module_utils.node.commands import StepError, wait_until

Member = dict[str, Any]


def members(retry_seconds: float = 0) -> list[Member]:
    """This works without a quorum too, and then no member is healthy."""
    listed = api.etcd(retry_seconds).send("POST", "/v3/cluster/member/list", {})["members"]
    with ThreadPoolExecutor() as pool:
        return list(pool.map(_describe, listed))


def _describe(member: Member) -> Member:
    # A member has no name until it has started, so its address identifies it.
    address = urlsplit(member["peerURLs"][0]).hostname or ""
    return {
        "id": member["ID"],
        "address": address,
        "is_voter": not member.get("isLearner"),
        "healthy": is_healthy(address),
    }


def is_healthy(address: str) -> bool:
    """A member that does not respond is unhealthy: it adds nothing to the quorum."""
    try:
        health = api.etcd(retry_seconds=0).for_peer(address).send("GET", "/health")
    except api.ApiError:
        return False
    return bool(health["health"] == "true")


def quorum_error(voters: list[Member]) -> str:
    """Empty if a cluster of exactly these members would have a quorum."""
    healthy = sum(member["healthy"] for member in voters)
    if healthy * 2 > len(voters):
        return ""
    return f"{healthy} of {len(voters)} members would be healthy"


def wait_until_healthy(timeout: float) -> None:
    """A member can restart without risk to the quorum only when all members are healthy."""

    def unhealthy() -> list[str]:
        return [member["address"] for member in members(timeout) if not member["healthy"]]

    if not wait_until(lambda: not unhealthy(), timeout):
        raise StepError(f"after {timeout} s, etcd is not healthy at {', '.join(unhealthy())}")


def purge_history(timeout: int) -> None:
    """Removes all earlier values from this member's file. The member pauses meanwhile."""
    client = api.etcd().with_timeout(timeout)
    revision = client.send("POST", "/v3/maintenance/status", {})["header"]["revision"]
    try:
        client.send("POST", "/v3/kv/compaction", {"revision": revision, "physical": True})
    except api.ApiError as error:
        if "has been compacted" not in str(error):
            raise
    client.send("POST", "/v3/maintenance/defragment", {})
