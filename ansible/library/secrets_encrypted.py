import base64
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from ansible.module_utils.node import api, encryption, manifests
from ansible.module_utils.node.commands import StepError
from ansible.module_utils.node.module import NUMBER, Json, run_module

DOCUMENTATION = """
module: secrets_encrypted
short_description: &summary >-
  Rewrites the Secrets that the current key does not encrypt, and verifies that in etcd
description: *summary
options:
  timeout:
    description: How many seconds each wait may take.
    type: int
"""

#: A Secret may have a megabyte.
_PAGE = 50


def rewrite(timeout: int) -> Json:
    client, key = api.kubernetes().with_timeout(timeout), next(iter(encryption.read()))
    outdated = set(_listed(client)) - set(_encrypted_with(key))
    with ThreadPoolExecutor(8) as pool:
        # An empty patch changes nothing, but the API server stores the Secret again.
        list(pool.map(lambda name: client.patch(_path(name), {}), outdated))
    remaining = sorted(outdated - set(_encrypted_with(key)))
    if left := [name for name in remaining if client.find(_path(name))]:
        raise StepError(
            f"etcd still has Secret {left[0]} without the new key, so no key was removed"
        )
    return {"changed": bool(outdated), "msg": f"{len(outdated)} Secrets"}


def _path(name: str) -> str:
    return "/api/v1/namespaces/{}/secrets/{}".format(*name.split("/"))


def _listed(client: api.Client) -> Iterator[str]:
    token = ""
    while True:
        page = client.send("GET", f"/api/v1/secrets?limit={_PAGE}&continue={quote(token)}")
        yield from ("{namespace}/{name}".format(**each["metadata"]) for each in page["items"])
        token = page["metadata"].get("continue", "")
        if not token:
            return


def _encrypted_with(key: str) -> Iterator[str]:
    root = (manifests.flag(manifests.API_SERVER, "etcd-prefix") or "/registry").strip("/")
    client, prefix = api.etcd(), f"/{root}/secrets/".encode()
    start, end = prefix, prefix[:-1] + b"0"
    while True:
        request = {"key": _encoded(start), "range_end": _encoded(end), "limit": _PAGE}
        page = client.send("POST", "/v3/kv/range", request)
        for entry in page.get("kvs", []):
            name = base64.b64decode(entry["key"])
            if base64.b64decode(entry["value"]).startswith(encryption.stored_prefix(key)):
                yield name.removeprefix(prefix).decode()
            start = name + b"\0"
        if not page.get("more"):
            return


def _encoded(key: bytes) -> str:
    return base64.b64encode(key).decode()


if __name__ == "__main__":
    run_module(rewrite, {"timeout": NUMBER}, locks_host=False)
