"""Records in the cluster which settings and hosts it has, for the next probe from anywhere."""

import json

from ansible.module_utils.node import api
from ansible.module_utils.node.cluster import APPLIED, ROSTER
from ansible.module_utils.node.module import FLAG, MAP, Json, serve


def record(digests: dict[str, str], roster: Json, forgets_others: bool) -> Json:
    """A host that leaves must be remembered until it has been reset."""
    client, folder = api.kubernetes(), f"{api.SYSTEM}/configmaps"
    present = client.find(f"{folder}/{APPLIED}")
    before = present.get("data", {})
    if not forgets_others:
        roster = {**json.loads(before.get(ROSTER, "{}")), **roster}
    data = {**before, **digests, ROSTER: json.dumps(roster, sort_keys=True)}
    if data == before:
        return {"changed": False}
    method, path = ("PUT", f"{folder}/{APPLIED}") if present else ("POST", folder)
    client.send(method, path, {"metadata": {"name": APPLIED}, "data": data})
    return {"changed": True}


if __name__ == "__main__":
    serve(
        record, {"digests": {"type": "dict", "default": {}}, "roster": MAP, "forgets_others": FLAG}
    )
