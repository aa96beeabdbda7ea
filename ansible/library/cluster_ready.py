import time
from collections.abc import Callable

from ansible.module_utils.node import api, cluster, dns
from ansible.module_utils.node.commands import StepError, wait_until
from ansible.module_utils.node.module import FLAG, NUMBER, TEXTS, Json, run_module

DOCUMENTATION = """
module: cluster_ready
short_description: &summary >-
  Waits until the given Nodes and CoreDNS are Ready, and can spread CoreDNS over two nodes
description: *summary
options:
  nodes:
    description: The names of the Nodes.
    type: list
    elements: str
  with_rollouts:
    description: Also waits until Calico, CoreDNS and kube-proxy have rolled out.
    type: bool
  spreads_dns:
    description: Moves a CoreDNS pod if all are on one node. The plan must state that restart.
    type: bool
  timeout:
    description: How many seconds each wait may take.
    type: int
"""


def wait(nodes: list[str], with_rollouts: bool, spreads_dns: bool, timeout: int) -> Json:
    client = api.kubernetes(max(timeout, api.DEFAULT_RETRY_SECONDS))
    deadline = time.monotonic() + timeout

    def wait_until_fixed(problems: Callable[[], list[str]]) -> None:
        if not wait_until(lambda: not problems(), deadline - time.monotonic()):
            raise StepError("\n".join([f"the cluster is not ready after {timeout} s", *problems()]))

    wait_until_fixed(lambda: _node_problems(client, nodes))
    if with_rollouts:
        wait_until_fixed(lambda: _rollout_problems(client))
    # All replicas are scheduled on the first node that becomes Ready.
    has_moved = spreads_dns and dns.spread(client, draining=[])
    wait_until_fixed(lambda: _dns_problems(client, has_moved))
    return {"changed": has_moved}


def _node_problems(client: api.Client, names: list[str]) -> list[str]:
    nodes, problems = cluster.nodes(client), []
    for name in names:
        if name not in nodes:
            problems.append(f"{name}: it has no Node")
        elif not nodes[name]["ready"]:
            problems.append(f"{name}: {nodes[name]['message']}")
    return problems


def _rollout_problems(client: api.Client) -> list[str]:
    problems = []
    for name, path in cluster.WORKLOADS.items():
        workload = client.find(f"{api.SYSTEM_APPS}/{path}")
        if workload and not cluster.has_rolled_out(workload):
            help = "see `kubectl -n kube-system get pods -o wide`"
            problems.append(f"{name} has not rolled out: {help}")
    return problems


def _dns_problems(client: api.Client, has_moved: bool) -> list[str]:
    help = "see `kubectl -n kube-system describe pods -l k8s-app=kube-dns`"
    if has_moved and not dns.has_all_replicas(client):
        return [f"the CoreDNS pod that was moved is not ready: {help}"]
    return [] if dns.serving_nodes(client) else [f"no CoreDNS pod is ready: {help}"]


if __name__ == "__main__":
    arguments = {"nodes": TEXTS, "with_rollouts": FLAG, "spreads_dns": FLAG, "timeout": NUMBER}
    run_module(wait, arguments, locks_host=False)
