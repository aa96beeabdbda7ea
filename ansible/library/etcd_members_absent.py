"""Removes the etcd members at some addresses, whose hosts have lost their data or will."""

from ansible.module_utils.node import api, etcd
from ansible.module_utils.node.commands import StepError, comes_true
from ansible.module_utils.node.module import TEXTS, Json, serve

#: For a new leader, should the last removal have taken the old one.
_SECONDS_TO_SETTLE = 30


def remove(addresses: list[str]) -> Json:
    stale = [each for each in etcd.members(patience=60) if each["address"] in addresses]
    # The dead go first, since they count towards the quorum and add nothing to it.
    for member in sorted(stale, key=lambda each: each["healthy"]):
        _remove(member)
    return {"changed": bool(stale)}


def _remove(member: etcd.Member) -> None:
    def trouble() -> str:
        others = [each for each in etcd.members(patience=60) if each["id"] != member["id"]]
        return etcd.quorum_trouble([each for each in others if each["votes"]])

    # The probe saw the same, but another member may have failed since.
    if not comes_true(lambda: not trouble(), _SECONDS_TO_SETTLE):
        raise StepError(f"etcd keeps its member at {member['address']}: without it, {trouble()}")
    try:
        api.etcd().send("POST", "/v3/cluster/member/remove", {"ID": member["id"]})
    except api.ApiError as error:
        # The answer to an earlier try can get lost when the member is the leader.
        if error.status != 404:
            raise


if __name__ == "__main__":
    serve(remove, {"addresses": TEXTS})
