from ansible.module_utils.node import api, cluster
from ansible.module_utils.node.commands import StepError, wait_until
from ansible.module_utils.node.module import NUMBER, TEXTS, Json, run_module

DOCUMENTATION = """
module: kubelets_report
short_description: Waits for a new heartbeat from the given kubelets
description: A restored Node's Ready status is stale.
options:
  nodes:
    description: The names of the Nodes.
    type: list
    elements: str
  timeout:
    description: How many seconds each wait may take.
    type: int
"""

_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"


def wait(nodes: list[str], timeout: int) -> Json:
    client = api.kubernetes(max(timeout, api.DEFAULT_RETRY_SECONDS))

    def renewals() -> dict[str, str]:
        leases = client.items(_LEASES)
        return {lease["metadata"]["name"]: lease["spec"].get("renewTime") for lease in leases}

    # `up` takes care of a kubelet that has no Node.
    expected, before = cluster.nodes(client).keys() & nodes, renewals()

    def pending() -> list[str]:
        now = renewals()
        return sorted(name for name in expected if now.get(name) == before.get(name))

    if not wait_until(lambda: not pending(), timeout):
        raise StepError(
            f"the data is restored, but {', '.join(pending())} sent no heartbeat in {timeout} s. "
            "Read `journalctl -u kubelet` on those nodes, and check the load balancer's targets; "
            "renew expired certificates with `certs --renew`; then continue with `up`"
        )
    return {"changed": False}


if __name__ == "__main__":
    run_module(wait, {"nodes": TEXTS, "timeout": NUMBER}, locks_host=False)
