from ansible.module_utils.node import api, cluster, marks
from ansible.module_utils.node.commands import StepError, wait_until
from ansible.module_utils.node.module import FLAG, MAP, NUMBER, Json, run_module

DOCUMENTATION = """
module: node_marks
short_description: &summary >-
  Sets the labels and taints of Nodes once they have registered, and returns all Nodes
description: *summary
options:
  nodes:
    description: By Node, its labels, its taints and the id of its instance.
    type: dict
    required: true
  needs_pod_cidrs:
    description: Also waits until each Node has its pod CIDR.
    type: bool
  timeout:
    description: How many seconds each wait may take.
    type: int
"""


def mark(nodes: dict[str, marks.Marks], needs_pod_cidrs: bool, timeout: int) -> Json:
    client = api.kubernetes(max(timeout, api.DEFAULT_RETRY_SECONDS))

    def unregistered() -> list[str]:
        found = cluster.nodes(client)
        usable = [name for name, node in found.items() if node["pod_cidr"] or not needs_pod_cidrs]
        return sorted(nodes.keys() - usable)

    if not wait_until(lambda: not unregistered(), timeout):
        raise StepError(
            f"after {timeout} s, these have no Node or no pod CIDR: {', '.join(unregistered())}. "
            "Read `journalctl -u kubelet` on them, and check that the pod CIDR has a /24 for each"
        )
    changed = [name for name, wanted in nodes.items() if _patch(client, name, wanted)]
    return {"changed": bool(changed), "msg": ", ".join(changed), "nodes": cluster.nodes(client)}


def _patch(client: api.Client, name: str, wanted: marks.Marks) -> bool:
    while True:
        node = client.send("GET", f"{api.NODES}/{name}")
        patch = marks.patch_for(cluster.summary(node), wanted)
        if not patch:
            return False
        # The patch replaces the whole list of taints, which controllers may change at any time.
        patch["metadata"]["resourceVersion"] = node["metadata"]["resourceVersion"]
        try:
            client.send("PATCH", f"{api.NODES}/{name}", patch)
        except api.ApiError as error:
            if error.status != 409:
                raise
        else:
            return True


if __name__ == "__main__":
    run_module(mark, {"nodes": MAP, "needs_pod_cidrs": FLAG, "timeout": NUMBER}, locks_host=False)
