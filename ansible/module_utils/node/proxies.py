"""Waits until every kube-proxy hears of changes again.

After an API server's restart, one may back off for a minute and look healthy. Its node would go
on sending traffic to the pods that a drain has ended.
"""

import re
import select
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from http.client import HTTPConnection, HTTPException

from ansible.module_utils.node import api, cluster
from ansible.module_utils.node.commands import StepError, comes_true
from ansible.module_utils.node.files import KUBERNETES

#: Every cluster has it, and an annotation on it changes no rule.
_SLICE = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes"
_CHANGES = re.compile(r"(?m)^kubeproxy_sync_proxy_rules_endpoint_changes_total (\S+)")


def await_current(client: api.Client, timeout: int) -> None:
    ready = {name for name, node in cluster.nodes(client).items() if node["ready"]}
    pods = client.items(f"{api.SYSTEM}/pods?labelSelector=k8s-app%3Dkube-proxy")
    nodes = {pod["metadata"]["name"]: pod["spec"].get("nodeName") for pod in pods}
    asked = [pod for pod, node in nodes.items() if node in ready]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(partial(_lags, client, time.monotonic() + timeout), asked))
    _touch(client, None)
    if lagging := [nodes[pod] for pod, lags in zip(asked, answers, strict=True) if lags]:
        raise StepError(
            f"after {timeout} s, the kube-proxy of {', '.join(lagging)} hears of no change, "
            "so no pod can move; read its log"
        )


def _lags(client: api.Client, deadline: float, pod: str) -> bool:
    """One that cannot be asked, as with another `metricsBindAddress`, gets the benefit of doubt."""
    with suppress(OSError, HTTPException), _forwarded(pod) as port:
        before = _changes_seen(port)

        def has_heard() -> bool:
            _touch(client, str(time.time()))
            return _changes_seen(port) != before

        return not comes_true(has_heard, deadline - time.monotonic())
    return False


def _touch(client: api.Client, value: str | None) -> None:
    client.send("PATCH", _SLICE, {"metadata": {"annotations": {"terrakeel/touched": value}}})


@contextmanager
def _forwarded(pod: str) -> Iterator[int]:
    """Its metrics are on its node's loopback alone."""
    kubectl = ["kubectl", f"--kubeconfig={KUBERNETES}/admin.conf", "--namespace=kube-system"]
    command = [*kubectl, "port-forward", "--address=127.0.0.1", pod, ":10249"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            speaks = process.stdout and select.select([process.stdout], [], [], 20)[0]
            found = speaks and re.search(rb":(\d+) ->", speaks[0].readline())
            if not found:
                raise OSError("no port was forwarded")
            yield int(found[1])
        finally:
            process.kill()


def _changes_seen(port: int) -> str:
    connection = HTTPConnection("127.0.0.1", port, timeout=10)
    try:
        connection.request("GET", "/metrics")
        found = _CHANGES.search(connection.getresponse().read().decode())
    finally:
        connection.close()
    if not found:
        raise OSError("it does not count changes")
    return found[1]
