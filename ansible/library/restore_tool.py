"""Fetches the image whose program restores a snapshot. It may not be the one that etcd runs."""

from ansible.module_utils.node import membership, snapshot
from ansible.module_utils.node.module import TEXT, Json, serve


def fetch(config: str) -> Json:
    image, _ = snapshot.find_tool(config, membership.TRANSFER)
    return {"changed": True, "msg": image}


if __name__ == "__main__":
    serve(fetch, {"config": TEXT})
