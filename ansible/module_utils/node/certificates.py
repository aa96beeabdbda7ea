"""Reads certificates from files and from servers, since a host need not have openssl."""

import base64
import re
import socket
import ssl
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path

from ansible.module_utils.node import files
from ansible.module_utils.node.files import KUBERNETES

KUBELET = Path("/var/lib/kubelet/pki")
#: How the kubelet proves who it is. It replaces this itself, for as long as it is valid.
KUBELET_CLIENT = KUBELET / "kubelet-client-current.pem"
#: The kubelet signs this itself, and only if it is missing.
KUBELET_SERVER = KUBELET / "kubelet.crt"
#: By kubeadm's names for them.
AUTHORITIES = {
    "ca": KUBERNETES / "pki/ca.crt",
    "etcd-ca": KUBERNETES / "pki/etcd/ca.crt",
    "front-proxy-ca": KUBERNETES / "pki/front-proxy-ca.crt",
}
OF_KUBEADM = {
    **{
        f"{name}.conf": KUBERNETES / f"{name}.conf"
        for name in ("admin", "controller-manager", "scheduler", "super-admin")
    },
    **{
        name: KUBERNETES / f"pki/{name}.crt"
        for name in (
            "apiserver",
            "apiserver-etcd-client",
            "apiserver-kubelet-client",
            "front-proxy-client",
        )
    },
    **{
        f"etcd-{name}": KUBERNETES / f"pki/etcd/{name}.crt"
        for name in ("healthcheck-client", "peer", "server")
    },
}

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----([^-]+)-----END")
_VERSION_TAG, _SHORT_TIME_TAG = 0xA0, 0x17
#: OpenSSL's X509_V_FLAG_NO_CHECK_TIME.
_AT_ANY_TIME = 0x200000


def read(path: Path | str) -> bytes:
    """The DER of a PEM file's first certificate, or of a kubeconfig's user. Empty if none."""
    text = files.read(path)
    try:
        if embedded := re.search(r"client-certificate-data: (\S+)", text):
            text = base64.b64decode(embedded[1]).decode()
        found = _PEM.search(text)
        return base64.b64decode(found[1]) if found else b""
    except ValueError:
        return b""


def validity(certificate: bytes) -> tuple[int, int] | None:
    """Its first and last second. None if it is no certificate."""
    try:
        _, whole = next(_elements(certificate))
        _, signed = next(_elements(whole))
        # The serial number, the algorithm and the issuer come first.
        period = [value for tag, value in _elements(signed) if tag != _VERSION_TAG][3]
        first, last = (_time(tag, value.decode()) for tag, value in _elements(period))
    except (IndexError, StopIteration, ValueError):
        return None
    return first, last


def served(address: str, port: int, authority: str = "") -> bytes:
    """Empty if nothing answers, or if `authority` is given and did not sign it."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    if authority:
        context.load_verify_locations(cadata=authority)
        context.verify_flags |= _AT_ANY_TIME
    else:
        context.verify_mode = ssl.CERT_NONE
    try:
        with (
            socket.create_connection((address, port), timeout=3) as plain,
            context.wrap_socket(plain) as connection,
        ):
            return connection.getpeercert(binary_form=True) or b""
    except OSError:
        return b""


def _elements(der: bytes) -> Iterator[tuple[int, bytes]]:
    while der:
        tag, length, start = der[0], der[1], 2
        if length > 0x80:
            start += length - 0x80
            length = int.from_bytes(der[2:start], "big")
        yield tag, der[start : start + length]
        der = der[start + length :]


def _time(tag: int, text: str) -> int:
    century = ("20" if text < "50" else "19") if tag == _SHORT_TIME_TAG else ""
    moment = datetime.strptime(century + text, "%Y%m%d%H%M%SZ")
    return int(moment.replace(tzinfo=timezone.utc).timestamp())
