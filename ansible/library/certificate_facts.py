from ansible.module_utils.node import certificates, files
from ansible.module_utils.node.module import Json, run_module

DOCUMENTATION = """
module: certificate_facts
short_description: Returns the validity period of each certificate on this node
description: Changes nothing.
"""


def gather() -> Json:
    paths = {
        **certificates.AUTHORITIES,
        **certificates.KUBEADM_CERTIFICATES,
        "kubelet-client": certificates.KUBELET_CLIENT,
        "kubelet-server": certificates.kubelet_server(),
    }
    validity = {}
    for name, path in paths.items():
        if files.exists(path):
            validity[name] = certificates.validity(certificates.read(path))
    return {"changed": False, "validity": validity}


if __name__ == "__main__":
    run_module(gather, {}, read_only=True)
