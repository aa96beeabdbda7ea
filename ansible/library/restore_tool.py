from ansible.module_utils.node import membership, snapshot
from ansible.module_utils.node.module import TEXT, Json, run_module

DOCUMENTATION = """
module: restore_tool
short_description: Pulls the image that restores an etcd snapshot
description: It may differ from the image that etcd runs.
options:
  config:
    description: The text of kubeadm's configuration.
    type: str
    required: true
"""


def fetch(config: str) -> Json:
    image, _ = snapshot.find_tool(config, membership.TRANSFER)
    return {"changed": True, "msg": image}


if __name__ == "__main__":
    run_module(fetch, {"config": TEXT})
