from ansible.module_utils.node import api, cluster, dns, pods
from ansible.module_utils.node.commands import wait_until
from ansible.module_utils.node.module import NUMBER, TEXTS, Json, run_module

DOCUMENTATION = """
module: nodes_cordoned
short_description: &summary >-
  Cordons a batch of Nodes before their drains, so that no pod moves between them
description: *summary
options:
  nodes:
    description: The names of the Nodes.
    type: list
    elements: str
  allow_destroy:
    description: The pods with no controller that may be deleted, each as pod/NAMESPACE/NAME.
    type: list
    elements: str
  timeout:
    description: How many seconds each wait may take.
    type: int
"""

#: No other node may accept the moved CoreDNS pod, and that must not stop the run.
_SECONDS_FOR_DNS = 60


def cordon(nodes: list[str], allow_destroy: list[str], timeout: int) -> Json:
    client = api.kubernetes(retry_seconds=timeout)
    for name in nodes:
        pods.check_bare_pods(client, name, allow_destroy)
    for name in nodes:
        path = f"{api.NODES}/{name}"
        node = client.find(path)
        if node and not node["spec"].get("unschedulable"):
            client.send("PATCH", path, cluster.cordon_patch(True))
    if dns.spread(client, draining=nodes):
        wait_until(lambda: bool(dns.serving_nodes(client) - set(nodes)), _SECONDS_FOR_DNS)
    return {"changed": True}


if __name__ == "__main__":
    run_module(
        cordon, {"nodes": TEXTS, "allow_destroy": TEXTS, "timeout": NUMBER}, locks_host=False
    )
