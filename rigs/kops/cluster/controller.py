"""kops-controller, which admits nodes by their IAM role. Nothing restarts it when those change."""

import json

from .running import RunningCluster

NAME = "kops-controller"
CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps"
LABELS = {"k8s-app": NAME}


def apply_roles(cluster: RunningCluster) -> None:
    client, roles = cluster.control_plane.client, cluster.node_roles
    if roles == cluster.applied_node_roles:
        return
    config = {"server": {"provider": {"aws": {"nodesRoles": roles}}}}
    body = {"metadata": {"name": NAME}, "data": {"config.yaml": json.dumps(config)}}
    if client.find(f"{CONFIG_MAPS}/{NAME}"):
        client.request("PATCH", f"{CONFIG_MAPS}/{NAME}", body)
    else:
        client.request("POST", CONFIG_MAPS, body)
    cluster.applied_node_roles = roles


def install(cluster: RunningCluster) -> None:
    apply_roles(cluster)
    pod = {
        "containers": [{"name": NAME, "image": "registry.invalid/kops-controller"}],
        "nodeSelector": {"node-role.kubernetes.io/control-plane": ""},
        "tolerations": [{"operator": "Exists"}],
    }
    spec = {
        "selector": {"matchLabels": LABELS},
        "updateStrategy": {"type": "OnDelete"},
        "template": {"metadata": {"labels": LABELS}, "spec": pod},
    }
    body = {"metadata": {"name": NAME, "labels": LABELS}, "spec": spec}
    cluster.control_plane.client.request(
        "POST", "/apis/apps/v1/namespaces/kube-system/daemonsets", body
    )


def note_pods(cluster: RunningCluster) -> None:
    """Each pod reads the roles once, when it starts."""
    path = f"/api/v1/namespaces/kube-system/pods?labelSelector=k8s-app%3D{NAME}"
    known, now = cluster.roles_by_controller, cluster.applied_node_roles or []
    uids = (pod["metadata"]["uid"] for pod in cluster.control_plane.client.items(path))
    cluster.roles_by_controller = {uid: known.get(uid, now) for uid in uids}
