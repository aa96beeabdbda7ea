from ansible.module_utils.node import api, control_plane, membership, static_pods
from ansible.module_utils.node.commands import StepError, wait_until
from ansible.module_utils.node.module import FLAG, NUMBER, Json, run_module

DOCUMENTATION = """
module: control_plane_ready
short_description: &summary >-
  Waits until the kubelet runs this node's current static pods, and all of them are healthy
description: *summary
options:
  timeout:
    description: How many seconds each wait may take.
    type: int
  only_health:
    description: Does not check that the static pods are the current ones.
    type: bool
"""


def wait(timeout: int, only_health: bool) -> Json:
    node, client = membership.record()["name"], api.kubernetes(retry_seconds=timeout)

    def has_restarted() -> bool:
        # Each kubelet version hashes a manifest differently, and so replaces the pod.
        pods = client.items(f"{api.NODES}/{node}/proxy/pods")
        wanted = {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in pods}
        return f"etcd-{node}" in wanted and static_pods.running() <= set(wanted.values())

    if not only_health and not wait_until(has_restarted, timeout):
        raise StepError(f"after {timeout} s, the old control plane pods are still running")
    control_plane.await_health(timeout)
    return {"changed": False}


if __name__ == "__main__":
    run_module(wait, {"timeout": NUMBER, "only_health": FLAG}, locks_host=False)
