"""Reads the cluster's Nodes, add-ons and applied settings from the API server."""

import json
import re
from typing import Any

from ansible.module_utils.node import api, balancers, files, marks, pods

#: The ConfigMap with the digests of the cluster-wide settings that were last applied.
APPLIED = "terrakeel-applied"
#: Its key for the inventory name, SSH login and address of each Node.
RECORDED_HOSTS = "hosts"
#: Its key that a restore sets, until `up` has restarted kube-proxy and CoreDNS.
RESTORED = "restored"
JOIN_LABEL = "terrakeel/join"
#: Shows that these playbooks cordoned the Node, and may uncordon it.
OWN_CORDON = "terrakeel/cordoned"

WORKLOADS = {
    "calico": "daemonsets/calico-node",
    "coredns": "deployments/coredns",
    "kube-proxy": "daemonsets/kube-proxy",
}


def facts(client: api.Client) -> dict[str, Any]:
    client.send("GET", "/readyz")
    applied = client.find(f"{api.SYSTEM}/configmaps/{APPLIED}").get("data", {})
    workloads = {name: client.find(f"{api.SYSTEM_APPS}/{path}") for name, path in WORKLOADS.items()}
    return {
        "nodes": nodes(client),
        "bare_pods": pods.bare_by_node(client),
        "recorded_hosts": json.loads(applied.pop(RECORDED_HOSTS, "{}")),
        "is_restored": bool(applied.pop(RESTORED, "")),
        "applied": applied,
        "missing_addons": [name for name, workload in workloads.items() if not workload],
        "kube_proxy_version": _image_version(workloads["kube-proxy"]),
        "has_join_tokens": bool(join_tokens(client)),
        "admin_fingerprint": files.fingerprint(api.admin_credential("client-certificate")),
    }


def _image_version(workload: dict[str, Any]) -> str:
    """Empty if the workload is missing, or if its image's tag is not a release version."""
    if not workload:
        return ""
    image = workload["spec"]["template"]["spec"]["containers"][0]["image"]
    found = re.search(r":v(\d+\.\d+\.\d+)$", image)
    return found[1] if found else ""


def nodes(client: api.Client) -> dict[str, dict[str, Any]]:
    return {node["metadata"]["name"]: summary(node) for node in client.items(api.NODES)}


def summary(node: dict[str, Any]) -> dict[str, Any]:
    status, metadata = node.get("status", {}), node["metadata"]
    addresses = {each["type"]: each["address"] for each in status.get("addresses", [])}
    ready, annotations = condition(node, "Ready"), metadata.get("annotations", {})
    return {
        "address": addresses.get("InternalIP", ""),
        "pod_cidr": node["spec"].get("podCIDR", ""),
        "ready": ready.get("status") == "True",
        # The kubelet sends heartbeats, whether or not the Node is Ready.
        "alive": ready.get("status") in ("True", "False"),
        "message": ready.get("message", ""),
        "version": status.get("nodeInfo", {}).get("kubeletVersion", "").removeprefix("v"),
        "has_own_cordon": OWN_CORDON in annotations,
        "has_own_exclusion": balancers.OWN_EXCLUSION in annotations,
        "labels": metadata.get("labels", {}),
        "taints": node["spec"].get("taints", []),
        "marks": json.loads(annotations.get(marks.ANNOTATION, "{}")),
    }


def cordon_patch(value: bool | None) -> dict[str, Any]:
    annotations = {OWN_CORDON: "true" if value else None}
    return {"metadata": {"annotations": annotations}, "spec": {"unschedulable": value}}


def condition(resource: dict[str, Any], kind: str) -> dict[str, str]:
    conditions = resource.get("status", {}).get("conditions", [])
    return next((each for each in conditions if each["type"] == kind), {})


def is_ready(resource: dict[str, Any]) -> bool:
    return condition(resource, "Ready").get("status") == "True"


def has_rolled_out(workload: dict[str, Any]) -> bool:
    status = workload["status"]
    if workload["kind"] == "DaemonSet":
        wanted = status["desiredNumberScheduled"]
        counts = ["updatedNumberScheduled", "numberAvailable"]
    else:
        wanted = workload["spec"]["replicas"]
        counts = ["replicas", "updatedReplicas", "availableReplicas"]
    is_current = status.get("observedGeneration") == workload["metadata"]["generation"]
    return is_current and all(status.get(each, 0) == wanted for each in counts)


def set_restored(client: api.Client, is_restored: bool) -> None:
    api.set_config(client, APPLIED, {RESTORED: "true" if is_restored else None})


def join_tokens(client: api.Client) -> list[str]:
    """The names of the bootstrap token Secrets that these playbooks created."""
    secrets = client.items(f"{api.SYSTEM}/secrets?labelSelector={JOIN_LABEL}")
    return [each["metadata"]["name"] for each in secrets]
