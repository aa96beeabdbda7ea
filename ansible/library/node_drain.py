import time
from datetime import datetime, timedelta, timezone

from ansible.module_utils.node import api, balancers, cluster, pods
from ansible.module_utils.node.commands import StepError, tail, try_run, wait_until
from ansible.module_utils.node.control_plane import CONTROLLERS
from ansible.module_utils.node.files import KUBERNETES
from ansible.module_utils.node.module import NUMBER, OPTIONAL_TEXT, TEXT, TEXTS, Json, run_module

DOCUMENTATION = """
module: node_drain
short_description: &summary Drains a cordoned Node, or uncordons one that these playbooks cordoned
description: *summary
options:
  node:
    description: The Node's name.
    type: str
    required: true
  state:
    description: What the Node is to be.
    type: str
    required: true
    choices: [drained, uncordoned]
  version:
    description: First waits until the Node is Ready with a kubelet of this version.
    type: str
  boot_id:
    description: First waits until the Node is Ready since this boot.
    type: str
  timeout:
    description: How many seconds each wait may take.
    type: int
  allow_destroy:
    description: The pods with no controller that may be deleted, each as pod/NAMESPACE/NAME.
    type: list
    elements: str
"""

#: An older pod that is still not Ready has some other problem, and is not waited for.
_TIME_TO_START = timedelta(minutes=2)
_ROUND_SECONDS = 20
_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"


class DrainError(StepError):
    code = "drain-blocked"


def converge(
    node: str, state: str, version: str, allow_destroy: list[str], timeout: int, boot_id: str = ""
) -> Json:
    client, path = api.kubernetes(retry_seconds=timeout), f"{api.NODES}/{node}"
    if version or boot_id:
        _await_kubelet(client, node, version, boot_id, timeout)
    found = client.find(path)
    if not found:
        return {"changed": False}
    if state == "uncordoned":
        is_ours = cluster.summary(found)["has_own_cordon"]
        if is_ours:
            client.send("PATCH", path, cluster.cordon_patch(None))
        return {"changed": balancers.include(client, node) or is_ours}
    is_ready = cluster.summary(found)["ready"]
    if is_ready:
        wait_until(lambda: not _has_starting_replicas(client, node), timeout)
    balancers.exclude(client, node)
    try:
        if is_ready:
            _await_leaders(client, timeout)
        _evict(client, node, allow_destroy, timeout)
    except StepError:
        # The pods that stay still need their traffic.
        balancers.include(client, node)
        raise
    return {"changed": True}


def _await_kubelet(client: api.Client, node: str, version: str, boot_id: str, timeout: int) -> None:
    def is_back() -> bool:
        found = client.find(f"{api.NODES}/{node}")
        if not found:
            return False
        summary = cluster.summary(found)
        has_booted = not boot_id or found["status"]["nodeInfo"]["bootID"] == boot_id
        return bool(summary["ready"] and version in ("", summary["version"]) and has_booted)

    if not wait_until(is_back, timeout):
        state = f"Ready at {version}" if version else "Ready again"
        raise StepError(
            f"after {timeout} s, {node} is not {state}, and stays cordoned; "
            "read `journalctl -u kubelet` on that node"
        )


def _await_leaders(client: api.Client, timeout: int) -> None:
    """During a leader election, an evicted pod stays in its Service and is not replaced."""

    def renewals() -> dict[str, str | None]:
        leases = {name: client.find(f"{_LEASES}/{name}") for name in CONTROLLERS}
        return {name: lease["spec"].get("renewTime") for name, lease in leases.items() if lease}

    before = renewals()

    def without_leader() -> list[str]:
        return [name for name, renewal in renewals().items() if renewal == before.get(name)]

    if not wait_until(lambda: not without_leader(), timeout):
        names = " and ".join(without_leader())
        raise StepError(f"after {timeout} s, {names} elected no leader, so no pod can be evicted")


def _has_starting_replicas(client: api.Client, node: str) -> bool:
    """Pods that the previous drain moved get time to start, even without a disruption budget."""
    on_node = client.items(f"/api/v1/pods?fieldSelector=spec.nodeName%3D{node}")
    replicas = [pod for pod in on_node if _owner(pod)]
    owners = {_owner(pod) for pod in replicas}
    elsewhere = f"fieldSelector=spec.nodeName!%3D{node},spec.nodeName!%3D"
    for namespace in {pod["metadata"]["namespace"] for pod in replicas}:
        for pod in client.items(f"/api/v1/namespaces/{namespace}/pods?{elsewhere}"):
            if _owner(pod) in owners and _is_starting(pod):
                return True
    return False


def _owner(pod: Json) -> str:
    """The UID of the pod's ReplicaSet or StatefulSet. Empty if it has neither."""
    for owner in pod["metadata"].get("ownerReferences", []):
        if owner["kind"] in ("ReplicaSet", "StatefulSet"):
            return str(owner["uid"])
    return ""


def _is_starting(pod: Json) -> bool:
    created = datetime.strptime(pod["metadata"]["creationTimestamp"], "%Y-%m-%dT%H:%M:%S%z")
    return (
        datetime.now(timezone.utc) - created < _TIME_TO_START
        and "deletionTimestamp" not in pod["metadata"]
        and pod["status"]["phase"] in ("Pending", "Running")
        and not cluster.is_ready(pod)
    )


def _evict(client: api.Client, node: str, allow_destroy: list[str], timeout: int) -> None:
    """Drains in rounds, because a node stays Ready for about a minute after its host has died."""
    deadline = time.monotonic() + timeout
    while True:
        found = client.send("GET", f"{api.NODES}/{node}")
        # This module outlives a killed run, and must not undo what the next run does.
        if not found["spec"].get("unschedulable"):
            raise DrainError(f"node {node} was uncordoned while it was being drained")
        pods.check_bare_pods(client, node, allow_destroy)
        state = cluster.summary(found)
        seconds = max(1, min(_ROUND_SECONDS, int(deadline - time.monotonic())))
        options = [
            "--ignore-daemonsets",
            "--delete-emptydir-data",
            "--force",
            f"--timeout={seconds}s",
        ]
        if not state["ready"]:
            # The kubelet may never confirm that the pods have stopped.
            options.append("--skip-wait-for-delete-timeout=1")
        if not state["alive"]:
            # The pods no longer serve, so a disruption budget has nothing to protect.
            options += ["--disable-eviction", "--grace-period=1"]
        result = try_run(
            "kubectl", f"--kubeconfig={KUBERNETES}/admin.conf", "drain", node, *options
        )
        if result.returncode == 0:
            return
        if time.monotonic() >= deadline:
            errors = [line for line in result.stderr.splitlines() if "Warning:" not in line]
            stderr = tail("\n".join(dict.fromkeys(errors)))
            raise DrainError(
                f"node {node} still has pods, and stays cordoned; make room for them elsewhere, "
                f"add replicas or relax their disruption budget:\n{stderr}"
            )
        time.sleep(0.5)


if __name__ == "__main__":
    states = {**TEXT, "choices": ["drained", "uncordoned"]}
    awaited = dict.fromkeys(("version", "boot_id"), OPTIONAL_TEXT)
    arguments = {"node": TEXT, "state": states, **awaited, "timeout": NUMBER}
    run_module(converge, {**arguments, "allow_destroy": TEXTS}, locks_host=False)
