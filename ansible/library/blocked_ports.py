import socket
from concurrent.futures import ThreadPoolExecutor

from ansible.module_utils.node import network
from ansible.module_utils.node.module import Json, run_module

DOCUMENTATION = """
module: blocked_ports
short_description: Finds the ports of other hosts that a firewall blocks for this host
description: Changes nothing.
options:
  targets:
    description: Each has an address and a port. Those that are blocked are returned whole.
    type: list
    elements: dict
    required: true
"""


def gather(targets: list[Json]) -> Json:
    with ThreadPoolExecutor(32) as pool:
        blocked = list(pool.map(_is_blocked, targets))
    found = [target for target, is_blocked in zip(targets, blocked, strict=True) if is_blocked]
    return {"changed": False, "blocked": found}


def _is_blocked(target: Json) -> bool:
    """ufw drops a packet, and firewalld answers "no route". An open port may have no server yet."""
    try:
        socket.create_connection((target["address"], target["port"]), timeout=3).close()
    except ConnectionError:
        return False
    except OSError as error:
        if network.is_no_host(error):
            return True
        raise
    return False


if __name__ == "__main__":
    target_list = {"type": "list", "elements": "dict", "required": True}
    run_module(gather, {"targets": target_list}, read_only=True)
