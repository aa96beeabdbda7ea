from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone

from ansible.module_utils.node import archive, certificates, files
from ansible.module_utils.node.module import MAP, NUMBER, TEXT, TEXTS, Json, run_module

DOCUMENTATION = """
module: restore_facts
short_description: >-
  Finds running control plane nodes of a backup's cluster, and when this host joined
description: Changes nothing.
options:
  authorities:
    description: The backup's CA certificates, by their paths in it.
    type: dict
    required: true
  members:
    description: The addresses at which control plane nodes may run.
    type: list
    elements: str
  api:
    description: The API's address.
    type: str
    required: true
  api_port:
    description: The API's port.
    type: int
"""


def gather(authorities: dict[str, str], members: list[str], api: str, api_port: int) -> Json:
    # etcd listens on its peer port with or without a quorum.
    targets = [(address, 2380, authorities[archive.ETCD_CA]) for address in members]
    targets += [(address, 6443, authorities[archive.CA]) for address in members]
    targets.append((api, api_port, authorities[archive.CA]))
    with ThreadPoolExecutor(len(targets)) as pool:
        served = list(pool.map(lambda target: certificates.served(*target), targets))
    responding = {target[0] for target, found in zip(targets, served, strict=True) if found}
    return {"changed": False, "responding": sorted(responding), "joined": _join_time()}


def _join_time() -> str:
    """The modification time of ca.crt, which only a join writes. Empty on a blank host."""
    ca = certificates.AUTHORITIES["ca"]
    if not files.exists(ca):
        return ""
    return f"{datetime.fromtimestamp(ca.stat().st_mtime, timezone.utc):%Y-%m-%dT%H:%M:%SZ}"


if __name__ == "__main__":
    arguments = {"authorities": MAP, "members": TEXTS, "api": TEXT, "api_port": NUMBER}
    run_module(gather, arguments, read_only=True)
