"""Requests for a serving certificate, as the kubelet of w1 makes them."""

import base64
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

OWN = [x509.DNSName("w1"), x509.IPAddress(ip_address("10.0.0.21"))]
NODES = (NameOID.ORGANIZATION_NAME, "system:nodes")
W1 = (NameOID.COMMON_NAME, "system:node:w1")


def request(subject=(NODES, W1), names=OWN, extensions=(), **fields):
    """The `spec` of a CertificateSigningRequest. By default, it is what w1's kubelet sends."""
    builder = x509.CertificateSigningRequestBuilder()
    builder = builder.subject_name(x509.Name([x509.NameAttribute(*part) for part in subject]))
    for extension in (x509.SubjectAlternativeName(names), *extensions):
        builder = builder.add_extension(extension, critical=False)
    signed = builder.sign(ec.generate_private_key(ec.SECP256R1()), hashes.SHA256())
    return {
        "request": base64.b64encode(signed.public_bytes(serialization.Encoding.PEM)).decode(),
        "username": "system:node:w1",
        "groups": ["system:nodes", "system:authenticated"],
        "usages": ["digital signature", "server auth"],
        **fields,
    }
