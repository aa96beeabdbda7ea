"""Reads certificates from files and from servers, without openssl, which a host may lack."""

import base64
import re
import socket
import ssl
from datetime import datetime, timezone
from pathlib import Path

from ansible.module_utils.node import der, files, network
from ansible.module_utils.node.commands import StepError
from ansible.module_utils.node.files import KUBERNETES

KUBELET = Path("/var/lib/kubelet/pki")
#: The kubelet's client certificate. The kubelet rotates it, as long as it is still valid.
KUBELET_CLIENT = KUBELET / "kubelet-client-current.pem"
#: The kubelet's serving certificate, if the cluster signs it. The kubelet rotates it too.
KUBELET_SIGNED = KUBELET / "kubelet-server-current.pem"
#: Otherwise the kubelet signs this one itself, if the file is missing.
KUBELET_SELF_SIGNED = KUBELET / "kubelet.crt"
_KUBELET_SETTINGS = KUBERNETES / "kubelet.conf.d/50-terrakeel.conf"
#: The keys of this table and the next are the names that `kubeadm certs` uses.
AUTHORITIES = {
    "ca": KUBERNETES / "pki/ca.crt",
    "etcd-ca": KUBERNETES / "pki/etcd/ca.crt",
    "front-proxy-ca": KUBERNETES / "pki/front-proxy-ca.crt",
}
KUBEADM_CERTIFICATES = {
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
_VERSION_TAG, _UTC_TIME_TAG = 0xA0, 0x17
#: OpenSSL's X509_V_FLAG_NO_CHECK_TIME.
_NO_CHECK_TIME = 0x200000


def kubelet_server() -> Path:
    """The serving certificate that the kubelet is configured to use. It may not exist yet."""
    is_signed = '"serverTLSBootstrap": true' in files.read(_KUBELET_SETTINGS)
    return KUBELET_SIGNED if is_signed else KUBELET_SELF_SIGNED


def has_signed_kubelet() -> bool:
    return kubelet_server() == KUBELET_SIGNED and files.exists(KUBELET_SIGNED)


def read(path: Path | str) -> bytes:
    """The first certificate of a PEM file, or a kubeconfig's client certificate, as DER.

    Empty if the file holds none.
    """
    text = files.read(path)
    try:
        if embedded := re.search(r"client-certificate-data: (\S+)", text):
            text = base64.b64decode(embedded[1]).decode()
        found = _PEM.search(text)
        return base64.b64decode(found[1]) if found else b""
    except ValueError:
        return b""


def validity(certificate: bytes) -> tuple[int, int] | None:
    """notBefore and notAfter as Unix times. None if the bytes are not a certificate."""
    try:
        _, body = next(der.elements(certificate))
        _, signed = next(der.elements(body))
        # The serial number, the algorithm and the issuer come first.
        period = [value for tag, value in der.elements(signed) if tag != _VERSION_TAG][3]
        not_before, not_after = (_time(tag, value.decode()) for tag, value in der.elements(period))
    except (IndexError, StopIteration, ValueError):
        return None
    return not_before, not_after


def served(address: str, port: int, authority: str = "") -> bytes:
    """A server's certificate. Empty if none listens, or if a given `authority` did not sign it."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    if authority:
        context.load_verify_locations(cadata=authority)
        context.verify_flags |= _NO_CHECK_TIME
    else:
        context.verify_mode = ssl.CERT_NONE
    try:
        plain = socket.create_connection((address, port), timeout=3)
    except OSError as error:
        if isinstance(error, ConnectionError) or network.is_no_host(error):
            return b""
        raise StepError(f"cannot check for a server at {address}:{port}: {error}") from None
    try:
        with plain, context.wrap_socket(plain) as connection:
            return connection.getpeercert(binary_form=True) or b""
    except OSError:
        # The server is another cluster's, or a load balancer with no backend.
        return b""


def _time(tag: int, text: str) -> int:
    century = ""
    if tag == _UTC_TIME_TAG:
        century = "20" if text < "50" else "19"
    moment = datetime.strptime(century + text, "%Y%m%d%H%M%SZ")
    return int(moment.replace(tzinfo=timezone.utc).timestamp())
