from ansible.module_utils.node import journal
from ansible.module_utils.node.module import Json, run_module

DOCUMENTATION = """
module: node_journals
short_description: &summary >-
  Reports whether containerd and the kubelet run, and the errors in their journals
description: *summary
"""


def inspect() -> Json:
    units = {name: journal.describe(name) for name in ("containerd", "kubelet")}
    return {"changed": False, "units": units}


if __name__ == "__main__":
    run_module(inspect, {}, read_only=True)
