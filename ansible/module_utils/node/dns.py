"""Keeps CoreDNS, which has no disruption budget, from depending on one node or one batch."""

from typing import Any

from ansible.module_utils.node import api, cluster

_PODS = f"{api.SYSTEM}/pods"


def serving_nodes(client: api.Client) -> set[str]:
    ready = [p for p in _pods(client) if cluster.condition(p, "Ready").get("status") == "True"]
    return {pod["spec"]["nodeName"] for pod in ready}


def spread(client: api.Client, together: list[str]) -> bool:
    """Moves one replica if all are on one node, or on nodes that are drained `together`."""
    pods = _pods(client)
    places = {pod["spec"].get("nodeName") for pod in pods}
    if len(pods) < 2 or None in places or (len(places) > 1 and not places <= set(together)):
        return False
    nodes = cluster.nodes(client).items()
    if not any(n["ready"] and not n["has_own_cordon"] and name not in places for name, n in nodes):
        return False
    client.delete(f"{_PODS}/{pods[0]['metadata']['name']}")
    return True


def _pods(client: api.Client) -> list[dict[str, Any]]:
    pods = client.items(f"{_PODS}?labelSelector=k8s-app%3Dkube-dns")
    return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
