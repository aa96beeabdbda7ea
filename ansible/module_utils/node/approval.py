"""Approves the kubelets' requests for serving certificates.

A kubelet can write any address into its own Node. So a request is compared with the address that
the playbooks recorded for the node, in a ConfigMap that no kubelet can change.
"""

import base64
import json
import re
from collections.abc import Iterator
from ipaddress import ip_address
from typing import Any

from ansible.module_utils.node import api, cluster, der

_REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
_SIGNER = "kubernetes.io/kubelet-serving"
_NODE_PREFIX, _NODES = "system:node:", "system:nodes"
_USAGES = {"digital signature", "key encipherment", "server auth"}

_COMMON_NAME, _ORGANIZATION = b"\x55\x04\x03", b"\x55\x04\x0a"
_EXTENSION_REQUEST = b"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x0e"
_ALTERNATIVE_NAMES = b"\x55\x1d\x11"
_DNS_TAG, _IP_TAG = 0x82, 0x87
_PEM = re.compile(
    r"-----BEGIN CERTIFICATE REQUEST-----\n([^-]+)-----END CERTIFICATE REQUEST-----\n"
)


def approve_pending(client: api.Client) -> Iterator[str]:
    """Says what became of each. A refused one stays pending, so that an admin can approve it."""
    requests = client.items(f"{_REQUESTS}?fieldSelector=spec.signerName%3D{_SIGNER}")
    pending = [each for each in requests if not each["status"].get("conditions")]
    if not pending:
        return
    applied = client.find(f"{api.SYSTEM}/configmaps/{cluster.APPLIED}").get("data", {})
    hosts = json.loads(applied.get(cluster.RECORDED_HOSTS, "{}"))
    for request in pending:
        name, user = request["metadata"]["name"], request["spec"]["username"]
        if reason := refusal_reason(request["spec"], hosts):
            yield f"{name} of {user} is not approved: {reason}"
            continue
        approved = {"type": "Approved", "status": "True", "reason": "ApprovedByTerrakeel"}
        request["status"]["conditions"] = [approved]
        try:
            client.send("PUT", f"{_REQUESTS}/{name}/approval", request)
        except api.ApiError as error:
            # A conflict means that another control plane node was quicker.
            if error.status != 409:
                yield f"approving {name} of {user} failed, and will be retried: {error}"
        else:
            yield f"{name} of {user} is approved"


def refusal_reason(spec: dict[str, Any], hosts: dict[str, Any]) -> str:
    """Why a request must not be approved. Empty if it may be."""
    user = spec["username"]
    if not user.startswith(_NODE_PREFIX) or _NODES not in spec["groups"]:
        return "it does not come from a kubelet"
    node = user.removeprefix(_NODE_PREFIX)
    address = hosts.get(node, {}).get("address")
    if not address:
        return "no address is recorded for that node"
    if not set(spec["usages"]) <= _USAGES:
        return "it is not only for a server"
    try:
        subject, names = _parse(base64.b64decode(spec["request"]).decode())
    except (IndexError, ValueError):
        return "it does not have the form of a kubelet's request"
    if sorted(subject) != [(_COMMON_NAME, user.encode()), (_ORGANIZATION, _NODES.encode())]:
        return "its subject is not that node"
    if not set(names) <= {(_DNS_TAG, node.encode()), (_IP_TAG, ip_address(address).packed)}:
        return f"it has a name other than {node} and {address}"
    return ""


def _parse(pem: str) -> tuple[list[tuple[bytes, bytes]], list[tuple[int, bytes]]]:
    """The subject and the SANs. Anything further is an error, as the signer might honour it."""
    found = _PEM.fullmatch(pem)
    if not found:
        raise ValueError("not one PEM block")
    [request] = der.contents(base64.b64decode(found[1]))
    _version, name, _key, attributes = der.contents(der.contents(request)[0])
    subject = []
    for part in der.contents(name):
        [pair] = der.contents(part)
        kind, value = der.contents(pair)
        subject.append((kind, value))
    [attribute] = der.contents(attributes)
    attribute_kind, values = der.contents(attribute)
    [extensions] = der.contents(values)
    [extension] = der.contents(extensions)
    extension_kind, content = der.contents(extension)
    if (attribute_kind, extension_kind) != (_EXTENSION_REQUEST, _ALTERNATIVE_NAMES):
        raise ValueError("not a request for SANs")
    [names] = der.contents(content)
    return subject, list(der.elements(names))
