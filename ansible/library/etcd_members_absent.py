from ansible.module_utils.node import api, etcd
from ansible.module_utils.node.commands import StepError, wait_until
from ansible.module_utils.node.module import TEXTS, Json, run_module

DOCUMENTATION = """
module: etcd_members_absent
short_description: &summary >-
  Removes the etcd members at the given addresses, unless etcd would lose its quorum
description: *summary
options:
  addresses:
    description: The members' addresses.
    type: list
    elements: str
"""

#: Time to elect a new leader, in case the previous removal took the old one.
_ELECTION_SECONDS = 30


def remove(addresses: list[str]) -> Json:
    stale = [each for each in etcd.members(retry_seconds=60) if each["address"] in addresses]
    # Unhealthy members go first, because they raise the quorum and do not help to reach it.
    for member in sorted(stale, key=lambda each: each["healthy"]):
        _remove(member)
    return {"changed": bool(stale)}


def _remove(member: etcd.Member) -> None:
    def quorum_error() -> str:
        others = [each for each in etcd.members(retry_seconds=60) if each["id"] != member["id"]]
        return etcd.quorum_error([each for each in others if each["is_voter"]])

    # The probe has checked this, but another member may have failed since.
    if not wait_until(lambda: not quorum_error(), _ELECTION_SECONDS):
        address = member["address"]
        raise StepError(f"the etcd member at {address} was kept: without it, {quorum_error()}")
    try:
        api.etcd().send("POST", "/v3/cluster/member/remove", {"ID": member["id"]})
    except api.ApiError as error:
        # If the member was the leader, the response to an earlier try may have been lost.
        if error.status != 404:
            raise


if __name__ == "__main__":
    run_module(remove, {"addresses": TEXTS})
