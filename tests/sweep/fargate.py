"""A pod in each Fargate profile, since deleting a profile that has none harms nothing."""

from contextlib import contextmanager

from rigs.aws.kubectl import Kubectl
from rigs.timeouts import eventually

OWN = {"sweep": "fargate"}
ON_FARGATE = {"eks.amazonaws.com/compute-type": "fargate"}


@contextmanager
def running_pods(rig, cluster):
    selectors = list(_selectors(rig.client("eks"), cluster))
    if not selectors:
        yield
        return
    kubectl = Kubectl(rig.admin_kubeconfig(cluster), rig.environment())
    own = ("--all-namespaces", "--selector=sweep=fargate")

    def running():
        return sum(
            pod["status"]["phase"] == "Running" for pod in kubectl.get("pods", *own)["items"]
        )

    def has_nodes():
        return kubectl.get("nodes", "--selector=eks.amazonaws.com/compute-type=fargate")["items"]

    for name, selector in selectors:
        namespace = {"name": selector["namespace"]}
        kubectl.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": namespace})
        kubectl.apply(_deployment(name, selector))
    eventually(lambda: running() == len(selectors), "the pods on Fargate")
    yield
    kubectl.run("delete", "deployments,replicasets", *own)
    # A pod whose node has gone with its profile has no kubelet to confirm its deletion.
    kubectl.run("delete", "pods", "--force", *own)
    eventually(lambda: not has_nodes(), "Fargate's nodes to go")


def _selectors(eks, cluster):
    if cluster not in eks.list_clusters()["clusters"]:
        return
    pages = eks.get_paginator("list_fargate_profiles").paginate(clusterName=cluster)
    for name in pages.build_full_result()["fargateProfileNames"]:
        answer = eks.describe_fargate_profile(clusterName=cluster, fargateProfileName=name)
        yield name, answer["fargateProfile"]["selectors"][0]


def _deployment(name, selector):
    labels = OWN | selector.get("labels", {})
    pod = {"containers": [{"name": "idle", "image": "busybox:1.37.0"}], "nodeSelector": ON_FARGATE}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": selector["namespace"], "labels": OWN},
        "spec": {
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    }
