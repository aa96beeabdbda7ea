"""Waits until every node would take an evicted pod out of its Services at once."""

from ansible.module_utils.node import api, proxies
from ansible.module_utils.node.module import NUMBER, Json, serve


def wait(timeout: int) -> Json:
    proxies.await_current(api.kubernetes(patience=timeout), timeout)
    return {"changed": False}


if __name__ == "__main__":
    serve(wait, {"timeout": NUMBER}, locks_host=False)
