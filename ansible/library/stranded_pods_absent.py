from ipaddress import ip_address, ip_network

from ansible.module_utils.node import api, cluster, pods
from ansible.module_utils.node.module import TEXTS, Json, run_module

DOCUMENTATION = """
module: stranded_pods_absent
short_description: >-
  Deletes pods whose addresses are outside their node's pod CIDR, and so are unreachable
description: >-
  A Node that registers again gets a new pod CIDR, while its old pods keep their addresses. A pod
  with no controller is kept, unless `allow_destroy` names it.
options:
  allow_destroy:
    description: The pods with no controller that may be deleted, each as pod/NAMESPACE/NAME.
    type: list
    elements: str
"""


def delete(allow_destroy: list[str]) -> Json:
    client = api.kubernetes()
    cidrs = {name: node["pod_cidr"] for name, node in cluster.nodes(client).items()}

    def is_stranded(pod: Json) -> bool:
        address, cidr = pod["status"].get("podIP"), cidrs.get(pod["spec"]["nodeName"])
        if not address or not cidr or pod["spec"].get("hostNetwork"):
            return False
        return ip_address(address) not in ip_network(cidr)

    stranded = []
    for pod in client.items("/api/v1/pods?fieldSelector=status.phase%3DRunning"):
        is_protected = pods.is_bare(pod) and pods.address(pod) not in allow_destroy
        if is_stranded(pod) and not is_protected:
            stranded.append(pod["metadata"])
    for pod in stranded:
        client.delete(f"/api/v1/namespaces/{pod['namespace']}/pods/{pod['name']}")
    return {"changed": bool(stranded), "msg": ", ".join(pod["name"] for pod in stranded)}


if __name__ == "__main__":
    run_module(delete, {"allow_destroy": TEXTS}, locks_host=False)
