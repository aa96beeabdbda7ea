"""Waits until a new kubelet has restarted this control plane's pods, and they work again."""

from ansible.module_utils.node import api, control_plane, membership, static_pods
from ansible.module_utils.node.commands import StepError, comes_true
from ansible.module_utils.node.module import NUMBER, Json, serve


def wait(timeout: int) -> Json:
    node, client = membership.record()["name"], api.kubernetes(patience=timeout)

    def has_restarted() -> bool:
        # Each version hashes a manifest in its own way, and then replaces the pod.
        pods = client.items(f"{api.NODES}/{node}/proxy/pods")
        wanted = {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in pods}
        return f"etcd-{node}" in wanted and static_pods.running() <= set(wanted.values())

    if not comes_true(has_restarted, timeout):
        raise StepError(f"after {timeout} s, the old pods of the control plane still run")
    control_plane.await_health(timeout)
    return {"changed": False}


if __name__ == "__main__":
    serve(wait, {"timeout": NUMBER}, locks_host=False)
