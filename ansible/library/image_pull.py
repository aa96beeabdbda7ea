import re
from concurrent.futures import ThreadPoolExecutor

from ansible.module_utils.node.commands import run, try_run
from ansible.module_utils.node.module import FLAG, TEXT, Json, run_module

DOCUMENTATION = """
module: image_pull
short_description: &summary Pulls the container images that this host needs for a Kubernetes version
description: *summary
options:
  version:
    description: The Kubernetes version.
    type: str
    required: true
  is_control_plane:
    description: Also pulls the control plane's images.
    type: bool
"""

_ON_EVERY_NODE = re.compile(r"/(coredns|kube-proxy|pause):")


def pull(version: str, is_control_plane: bool) -> Json:
    images = ("kubeadm", "config", "images")
    if is_control_plane:
        socket = ("--cri-socket", "unix:///run/containerd/containerd.sock")
        run(*images, "pull", "--kubernetes-version", version, *socket)
    else:
        listed = run(*images, "list", "--kubernetes-version", version).split()
        with ThreadPoolExecutor() as pool:
            list(pool.map(_try_to_pull, filter(_ON_EVERY_NODE.search, listed)))
    return {"changed": True}


def _try_to_pull(image: str) -> None:
    """kubeadm pulls all images or none. If ctr lacks credentials, the kubelet pulls later."""
    try_run("ctr", "-n", "k8s.io", "images", "pull", "--hosts-dir=/etc/containerd/certs.d", image)


if __name__ == "__main__":
    run_module(pull, {"version": TEXT, "is_control_plane": FLAG})
