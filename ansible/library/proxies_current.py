from ansible.module_utils.node import api, proxies
from ansible.module_utils.node.module import NUMBER, Json, run_module

DOCUMENTATION = """
module: proxies_current
short_description: &summary >-
  Waits until every kube-proxy receives endpoint changes, so that evicted pods get no traffic
description: *summary
options:
  metrics_port:
    description: The port of kube-proxy's metrics.
    type: int
    default: 10249
  timeout:
    description: How many seconds each wait may take.
    type: int
"""


def wait(metrics_port: int, timeout: int) -> Json:
    proxies.await_current(api.kubernetes(retry_seconds=timeout), metrics_port, timeout)
    return {"changed": False}


if __name__ == "__main__":
    port = {"type": "int", "default": 10249}
    run_module(wait, {"metrics_port": port, "timeout": NUMBER}, locks_host=False)
