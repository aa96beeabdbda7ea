"""The members of etcd, as this control plane sees them."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

from ansible.module_utils.node import api
from ansible.module_utils.node.commands import StepError, comes_true

Member = dict[str, Any]


def members(patience: float = 0) -> list[Member]:
    """Without a quorum they can still be listed, and none is healthy."""
    listed = api.etcd(patience).send("POST", "/v3/cluster/member/list", {})["members"]
    with ThreadPoolExecutor() as pool:
        return list(pool.map(_describe, listed))


def _describe(member: Member) -> Member:
    # A member has no name until it has started, so its address tells whose it is.
    address = urlsplit(member["peerURLs"][0]).hostname or ""
    try:
        is_healthy = (
            api.etcd(patience=0).of_peer(address).send("GET", "/health")["health"] == "true"
        )
    except api.ApiError:
        is_healthy = False
    votes = not member.get("isLearner")
    return {"id": member["ID"], "address": address, "votes": votes, "healthy": is_healthy}


def quorum_trouble(voters: list[Member]) -> str:
    """Empty if these members, and no others, would have a quorum."""
    healthy = sum(each["healthy"] for each in voters)
    return "" if healthy * 2 > len(voters) else f"{healthy} of {len(voters)} members would work"


def wait_until_whole(timeout: float) -> None:
    """Only then can one member restart without stopping the others."""

    def ailing() -> list[str]:
        return [each["address"] for each in members(timeout) if not each["healthy"]]

    if not comes_true(lambda: not ailing(), timeout):
        raise StepError(f"after {timeout} s, etcd is not healthy at {', '.join(ailing())}")
