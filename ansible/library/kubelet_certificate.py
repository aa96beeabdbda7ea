from ansible.module_utils.node import certificates
from ansible.module_utils.node.commands import StepError, wait_until
from ansible.module_utils.node.module import NUMBER, Json, run_module

DOCUMENTATION = """
module: kubelet_certificate
short_description: &summary Waits until the cluster has signed this kubelet's serving certificate
description: *summary
options:
  timeout:
    description: How many seconds each wait may take.
    type: int
"""


def wait(timeout: int) -> Json:
    if not wait_until(certificates.has_signed_kubelet, timeout):
        raise StepError(
            f"after {timeout} s, the kubelet has no serving certificate; see `kubectl get csr`, "
            "and `journalctl -u terrakeel-approver` on a control plane node"
        )
    return {"changed": False}


if __name__ == "__main__":
    run_module(wait, {"timeout": NUMBER}, locks_host=False)
