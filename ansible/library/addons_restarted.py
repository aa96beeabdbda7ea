import time

from ansible.module_utils.node import api, cluster, dns
from ansible.module_utils.node.commands import StepError, wait_until
from ansible.module_utils.node.module import NUMBER, Json, run_module

DOCUMENTATION = """
module: addons_restarted
short_description: Restarts kube-proxy and CoreDNS after a restore
description: >-
  On a worker that stayed up, both keep serving their cache of the lost cluster, and both stay
  Ready. kube-proxy reconnects to the API up to a minute later. Only then can CoreDNS reach the API,
  and until its own next retry it reports that new Services do not exist.
options:
  timeout:
    description: How many seconds each wait may take.
    type: int
"""

_PODS = f"{api.SYSTEM}/pods"
_COREDNS = f"{api.SYSTEM_APPS}/{cluster.WORKLOADS['coredns']}"


def restart(timeout: int) -> Json:
    client = api.kubernetes(retry_seconds=timeout)
    _replace_proxies(client, timeout)
    # With no Ready pod there are no stale answers, and there may be no pod network to wait for.
    if dns.serving_nodes(client):
        _roll_dns(client, timeout)
    cluster.set_restored(client, False)
    return {"changed": True}


def _replace_proxies(client: api.Client, timeout: int) -> None:
    """Deletes all pods at once: their rules stay in the kernel, and a dead node stops a rollout."""
    path = f"{_PODS}?labelSelector=k8s-app%3Dkube-proxy"
    old = {pod["metadata"]["name"]: pod["spec"].get("nodeName") for pod in client.items(path)}
    for name in old:
        client.delete(f"{_PODS}/{name}")

    def pending() -> list[str]:
        ready_nodes = {name for name, node in cluster.nodes(client).items() if node["ready"]}
        new_pods = [pod for pod in client.items(path) if pod["metadata"]["name"] not in old]
        restarted = {pod["spec"]["nodeName"] for pod in new_pods if cluster.is_ready(pod)}
        return sorted(ready_nodes.intersection(old.values()) - restarted)

    if not wait_until(lambda: not pending(), timeout):
        raise StepError(
            f"after {timeout} s, kube-proxy has not started again on {', '.join(pending())}; "
            "read `journalctl -u kubelet` on those nodes"
        )


def _roll_dns(client: api.Client, timeout: int) -> None:
    """An old pod serves until a new one has read all Services and become Ready."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    metadata = {"annotations": {"kubectl.kubernetes.io/restartedAt": now}}
    client.send("PATCH", _COREDNS, {"spec": {"template": {"metadata": metadata}}})
    if not wait_until(lambda: cluster.has_rolled_out(client.send("GET", _COREDNS)), timeout):
        raise StepError(
            f"after {timeout} s, CoreDNS has not restarted, and may give answers from before the "
            "restore; see `kubectl -n kube-system describe pods -l k8s-app=kube-dns`"
        )


if __name__ == "__main__":
    run_module(restart, {"timeout": NUMBER}, locks_host=False)
