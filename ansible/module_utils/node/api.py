"""Clients for this node's own API server and etcd. They start much faster than kubectl."""

import base64
import copy
import http.client
import json
import os
import re
import ssl
from collections.abc import Iterator
from typing import Any

from ansible.module_utils.node import files, membership
from ansible.module_utils.node.commands import StepError, wait_until
from ansible.module_utils.node.files import KUBERNETES

NODES = "/api/v1/nodes"
SYSTEM = "/api/v1/namespaces/kube-system"
SYSTEM_APPS = "/apis/apps/v1/namespaces/kube-system"

DEFAULT_RETRY_SECONDS = 60
_TIMEOUT_SECONDS = 10
_PEER_TIMEOUT_SECONDS = 4


class ApiError(StepError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        #: The HTTP status, or 0 if there was no response.
        self.status = status


class Client:
    def __init__(self, name: str, port: int, ca: str, identity: str, retry_seconds: float) -> None:
        """A request is retried for `retry_seconds` while the server is unavailable."""
        self._name = name
        self._address = (membership.record()["address"], port)
        self._timeout = _TIMEOUT_SECONDS
        self._retry_seconds = retry_seconds
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._context.load_verify_locations(cadata=ca)
        # The ssl module takes a key only from a file.
        with os.fdopen(os.memfd_create("identity"), "w") as file:
            file.write(identity)
            file.flush()
            self._context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")

    def for_peer(self, address: str) -> "Client":
        """A client for the same server on another control plane node, which may be down."""
        peer = copy.copy(self)
        peer._address, peer._timeout = (address, self._address[1]), _PEER_TIMEOUT_SECONDS
        return peer

    def with_timeout(self, seconds: int) -> "Client":
        """A client for a request that takes long."""
        slow = copy.copy(self)
        slow._timeout = seconds
        return slow

    def send(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        status, text = 0, ""

        def has_final_response() -> bool:
            nonlocal status, text
            status, text = self._request(method, path, body)
            # Until an API server has loaded its RBAC roles, it returns 403 even to the admin.
            return 0 < status < 500 and status not in (403, 429)

        wait_until(has_final_response, self._retry_seconds)
        if not 200 <= status < 300:
            raise ApiError(f"{self._name} failed to {method} {path}: {_cause(text)}", status)
        return dict(json.loads(text)) if text.startswith("{") else {}

    def find(self, path: str) -> dict[str, Any]:
        """Empty if there is no such object."""
        return self._unless_missing("GET", path)

    def items(self, path: str) -> list[dict[str, Any]]:
        return list(self.send("GET", path)["items"] or [])

    def patch(self, path: str, body: object) -> dict[str, Any]:
        """Empty if there is no such object."""
        return self._unless_missing("PATCH", path, body)

    def delete(self, path: str) -> None:
        self._unless_missing("DELETE", path)

    def stream(self, path: str) -> Iterator[dict[str, Any]]:
        """The messages of one of etcd's streaming calls, as they arrive."""
        connection = http.client.HTTPSConnection(*self._address, timeout=60, context=self._context)
        try:
            connection.request("POST", path, "{}")
            for line in connection.getresponse():
                yield json.loads(line)["result"]
        except (KeyError, ValueError):
            raise ApiError(f"{self._name} failed to POST {path}: {line[:200]!r}") from None
        except (OSError, http.client.HTTPException) as error:
            raise ApiError(f"{self._name} failed to POST {path}: {error}") from None
        finally:
            connection.close()

    def _unless_missing(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        try:
            return self.send(method, path, body)
        except ApiError as error:
            if error.status != 404:
                raise
            return {}

    def _request(self, method: str, path: str, body: object) -> tuple[int, str]:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        connection = http.client.HTTPSConnection(
            *self._address, timeout=self._timeout, context=self._context
        )
        try:
            payload = None if body is None else json.dumps(body)
            connection.request(method, path, payload, {"Content-Type": kind})
            response = connection.getresponse()
            return response.status, response.read().decode()
        except (OSError, http.client.HTTPException) as error:
            return 0, str(error)
        finally:
            connection.close()


def _cause(text: str) -> str:
    if text.startswith("{"):
        return str(json.loads(text).get("message", text))
    # A failed health check also lists the checks that passed.
    return "; ".join(line for line in text.splitlines() if not line.startswith("[+]"))


def set_config(client: Client, name: str, data: dict[str, str | None]) -> None:
    """Sets keys of a ConfigMap in kube-system, and creates that if necessary."""
    configmaps = f"{SYSTEM}/configmaps"
    if client.patch(f"{configmaps}/{name}", {"data": data}):
        return
    try:
        client.send("POST", configmaps, {"metadata": {"name": name}})
    except ApiError as error:
        # Another node has just created it.
        if error.status != 409:
            raise
    client.send("PATCH", f"{configmaps}/{name}", {"data": data})


def admin_credential(key: str) -> str:
    found = re.search(rf"{key}-data: (\S+)", files.read(KUBERNETES / "admin.conf"))
    if not found:
        raise StepError(f"{KUBERNETES}/admin.conf is missing or has no {key}")
    return base64.b64decode(found[1]).decode()


def kubernetes(retry_seconds: float = DEFAULT_RETRY_SECONDS) -> Client:
    identity = admin_credential("client-certificate") + admin_credential("client-key")
    ca = admin_credential("certificate-authority")
    return Client("the API server", 6443, ca, identity, retry_seconds)


def etcd(retry_seconds: float = DEFAULT_RETRY_SECONDS) -> Client:
    ca, certificate, key = (
        (KUBERNETES / "pki/etcd" / name).read_text()
        for name in ("ca.crt", "healthcheck-client.crt", "healthcheck-client.key")
    )
    return Client("etcd", 2379, ca, certificate + key, retry_seconds)
