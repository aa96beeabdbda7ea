"""Records in the cluster which settings and hosts it has, for the next probe from anywhere."""

import json

from ansible.module_utils.node import api
from ansible.module_utils.node.cluster import APPLIED, ROSTER
from ansible.module_utils.node.module import MAP, Json, serve


def record(digests: dict[str, str] | None, roster: Json) -> Json:
    """Without `digests` the run is not over, and the hosts are only added."""
    client, folder = api.kubernetes(), f"{api.SYSTEM}/configmaps"
    present = client.find(f"{folder}/{APPLIED}")
    before = present.get("data", {})
    if digests is None:
        digests, roster = before, {**json.loads(before.get(ROSTER, "{}")), **roster}
    data = {**digests, ROSTER: json.dumps(roster, sort_keys=True)}
    if data == before:
        return {"changed": False}
    method, path = ("PUT", f"{folder}/{APPLIED}") if present else ("POST", folder)
    client.send(method, path, {"metadata": {"name": APPLIED}, "data": data})
    return {"changed": True}


if __name__ == "__main__":
    serve(record, {"digests": {"type": "dict"}, "roster": MAP})
