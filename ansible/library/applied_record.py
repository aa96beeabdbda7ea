import json

from ansible.module_utils.node import api
from ansible.module_utils.node.cluster import APPLIED, RECORDED_HOSTS
from ansible.module_utils.node.module import FLAG, MAP, Json, run_module

DOCUMENTATION = """
module: applied_record
short_description: &summary >-
  Records the applied settings and the hosts in a ConfigMap, for later probes to read
description: *summary
options:
  digests:
    description: The digest of each cluster-wide setting that has been applied.
    type: dict
  hosts:
    description: By Node, its inventory name, SSH login and address.
    type: dict
    required: true
  prune:
    description: Drops all other hosts. A removed host must stay recorded until it has been reset.
    type: bool
"""


def record(digests: dict[str, str], hosts: Json, prune: bool) -> Json:
    client, configmaps = api.kubernetes(), f"{api.SYSTEM}/configmaps"
    present = client.find(f"{configmaps}/{APPLIED}")
    before = present.get("data", {})
    if not prune:
        hosts = {**json.loads(before.get(RECORDED_HOSTS, "{}")), **hosts}
    data = {**before, **digests, RECORDED_HOSTS: json.dumps(hosts, sort_keys=True)}
    if data == before:
        return {"changed": False}
    method, path = ("PUT", f"{configmaps}/{APPLIED}") if present else ("POST", configmaps)
    client.send(method, path, {"metadata": {"name": APPLIED}, "data": data})
    return {"changed": True}


if __name__ == "__main__":
    run_module(record, {"digests": {"type": "dict", "default": {}}, "hosts": MAP, "prune": FLAG})
