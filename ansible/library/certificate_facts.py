"""Says from when until when each certificate of this node is valid. Changes nothing."""

from ansible.module_utils.node import certificates
from ansible.module_utils.node.module import Json, serve


def gather() -> Json:
    paths = {
        **certificates.AUTHORITIES,
        **certificates.OF_KUBEADM,
        "kubelet-client": certificates.KUBELET_CLIENT,
        "kubelet-server": certificates.KUBELET_SERVER,
    }
    found = {name: certificates.read(path) for name, path in paths.items() if path.exists()}
    return {"changed": False, "validity": {n: certificates.validity(c) for n, c in found.items()}}


if __name__ == "__main__":
    serve(gather, {}, only_reads=True)
