"""Cordons a Node and evicts its pods, or lifts that cordon. It runs on a control plane."""

from datetime import datetime, timedelta, timezone

from ansible.module_utils.node import api, cluster
from ansible.module_utils.node.commands import StepError, attempt, comes_true, tail
from ansible.module_utils.node.files import KUBERNETES
from ansible.module_utils.node.module import NUMBER, OPTIONAL_TEXT, TEXT, Json, serve

#: A pod that is older and still not Ready has a trouble of its own, and is not waited for.
_TIME_TO_START = timedelta(minutes=2)


class DrainError(StepError):
    code = "drain-blocked"


def converge(node: str, state: str, version: str, timeout: int) -> Json:
    """With a `version`, the cordon stays until the kubelet reports that one and is Ready."""
    client, path = api.kubernetes(patience=timeout), f"{api.NODES}/{node}"
    if version:
        _await_kubelet(client, node, version, timeout)
    found = client.find(path)
    if not found:
        return {"changed": False}
    if state == "uncordoned":
        is_ours = cluster.summary(found)["has_own_cordon"]
        if is_ours:
            client.send("PATCH", path, _cordon(None))
        return {"changed": is_ours}
    if not found["spec"].get("unschedulable"):
        client.send("PATCH", path, _cordon(True))
    if state == "drained":
        comes_true(lambda: not _has_starting_siblings(client, node), timeout)
        _evict(node, cluster.summary(found)["alive"], timeout)
    return {"changed": True}


def _await_kubelet(client: api.Client, node: str, version: str, timeout: int) -> None:
    def is_back() -> bool:
        found = client.find(f"{api.NODES}/{node}")
        seen = cluster.summary(found) if found else {}
        return bool(seen.get("ready")) and seen["version"] == version

    if not comes_true(is_back, timeout):
        raise StepError(
            f"after {timeout} s, {node} is not Ready at {version}, and stays cordoned; "
            "read `journalctl -u kubelet` there"
        )


def _cordon(value: bool | None) -> Json:
    annotations = {cluster.OWN_CORDON: "true" if value else None}
    return {"metadata": {"annotations": annotations}, "spec": {"unschedulable": value}}


def _has_starting_siblings(client: api.Client, node: str) -> bool:
    """The last drain's pods get time to start elsewhere, even if no disruption budget says so."""
    here = client.items(f"/api/v1/pods?fieldSelector=spec.nodeName%3D{node}")
    owners = {_owner(pod) for pod in here} - {""}
    elsewhere = f"fieldSelector=spec.nodeName!%3D{node},spec.nodeName!%3D"
    return any(
        _owner(pod) in owners and _is_starting(pod)
        for namespace in {pod["metadata"]["namespace"] for pod in here if _owner(pod)}
        for pod in client.items(f"/api/v1/namespaces/{namespace}/pods?{elsewhere}")
    )


def _owner(pod: Json) -> str:
    owners = pod["metadata"].get("ownerReferences", [])
    return next((o["uid"] for o in owners if o["kind"] in ("ReplicaSet", "StatefulSet")), "")


def _is_starting(pod: Json) -> bool:
    created = datetime.strptime(pod["metadata"]["creationTimestamp"], "%Y-%m-%dT%H:%M:%S%z")
    return (
        datetime.now(timezone.utc) - created < _TIME_TO_START
        and "deletionTimestamp" not in pod["metadata"]
        and pod["status"]["phase"] in ("Pending", "Running")
        and cluster.condition(pod, "Ready").get("status") != "True"
    )


def _evict(node: str, has_kubelet: bool, timeout: int) -> None:
    options = ["--ignore-daemonsets", "--delete-emptydir-data", "--force", f"--timeout={timeout}s"]
    if not has_kubelet:
        # Nothing would ever confirm that its pods have stopped.
        options += ["--grace-period=1", "--skip-wait-for-delete-timeout=1"]
    result = attempt("kubectl", f"--kubeconfig={KUBERNETES}/admin.conf", "drain", node, *options)
    if result.returncode != 0:
        lines = dict.fromkeys(line for line in result.stderr.splitlines() if "Warning:" not in line)
        said = tail("\n".join(lines))
        raise DrainError(
            f"node {node} still has pods, and stays cordoned; make room for them elsewhere, "
            f"add replicas or relax their disruption budget:\n{said}"
        )


if __name__ == "__main__":
    states = {**TEXT, "choices": ["cordoned", "drained", "uncordoned"]}
    arguments = {"node": TEXT, "state": states, "version": OPTIONAL_TEXT, "timeout": NUMBER}
    serve(converge, arguments, locks_host=False)
