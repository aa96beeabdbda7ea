"""Waits until a new kubelet has restarted this control plane's pods, and they work again."""

from ansible.module_utils.node import api, control_plane, membership
from ansible.module_utils.node.commands import StepError, comes_true
from ansible.module_utils.node.module import NUMBER, Json, serve

_HASH = "kubernetes.io/config.hash"


def wait(timeout: int) -> Json:
    node, client = membership.record()["name"], api.kubernetes(patience=timeout)
    names = [f"{each}-{node}" for each in ("etcd", "kube-apiserver", *control_plane.CONTROLLERS)]

    def has_restarted() -> bool:
        # Each version hashes a manifest in its own way. The API has the old pod until it is gone.
        of_kubelet = client.items(f"{api.NODES}/{node}/proxy/pods")
        wanted = {pod["metadata"]["name"]: _hash(pod) for pod in of_kubelet}
        mirrors = {name: client.find(f"{api.SYSTEM}/pods/{name}") for name in names}
        return all(
            pod and _hash(pod) == wanted.get(name) and pod["status"]["phase"] == "Running"
            for name, pod in mirrors.items()
        )

    if not comes_true(has_restarted, timeout):
        raise StepError(
            f"after {timeout} s, the kubelet has not restarted the control plane's pods"
        )
    control_plane.await_health(timeout)
    return {"changed": False}


def _hash(pod: Json) -> str:
    return str(pod["metadata"].get("annotations", {}).get(_HASH, ""))


if __name__ == "__main__":
    serve(wait, {"timeout": NUMBER}, locks_host=False)
