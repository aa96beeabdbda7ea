"""Keeps CoreDNS, which has no PodDisruptionBudget, from running on only one node or batch."""

from typing import Any

from ansible.module_utils.node import api, cluster

_PODS = f"{api.SYSTEM}/pods"


def serving_nodes(client: api.Client) -> set[str]:
    return {pod["spec"]["nodeName"] for pod in _pods(client) if cluster.is_ready(pod)}


def has_all_replicas(client: api.Client) -> bool:
    """By its pods, since the Deployment's status still counts one that was just deleted."""
    deployment = client.send("GET", f"{api.SYSTEM_APPS}/{cluster.WORKLOADS['coredns']}")
    return bool(sum(map(cluster.is_ready, _pods(client))) >= deployment["spec"]["replicas"])


def spread(client: api.Client, draining: list[str]) -> bool:
    """Moves one replica if all are on one node, or on `draining` nodes. Returns whether it did."""
    pods = _pods(client)
    used = {pod["spec"].get("nodeName") for pod in pods}
    if len(pods) < 2 or None in used:
        return False
    if len(used) > 1 and not used <= set(draining):
        return False
    for name, node in cluster.nodes(client).items():
        if name not in used and node["ready"] and not node["has_own_cordon"]:
            client.delete(f"{_PODS}/{pods[0]['metadata']['name']}")
            return True
    return False


def _pods(client: api.Client) -> list[dict[str, Any]]:
    pods = client.items(f"{_PODS}?labelSelector=k8s-app%3Dkube-dns")
    return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
