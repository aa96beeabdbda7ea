"""A company's private CA, and its OpenID Connect provider."""

import base64
import ipaddress
import json
import time
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.x509.oid import NameOID


def certificates(address, hostname):
    """A CA's certificate, and a server's with its key."""
    ca_key, key = (rsa.generate_private_key(65537, 2048) for _ in range(2))
    now, pem = datetime.now(UTC), serialization.Encoding.PEM

    def issue(name, public_key, extension):
        issuer, subject = (
            x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, n)]) for n in ("ca", name)
        )
        period = (now - timedelta(hours=1), now + timedelta(days=1))
        builder = x509.CertificateBuilder(
            issuer, subject, public_key, x509.random_serial_number(), *period
        )
        for each in (
            extension,
            x509.SubjectKeyIdentifier.from_public_key(public_key),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()),
            x509.KeyUsage(True, False, True, False, False, name == "ca", False, False, False),
        ):
            builder = builder.add_extension(each, critical=isinstance(each, x509.BasicConstraints))
        return builder.sign(ca_key, hashes.SHA256()).public_bytes(pem).decode()

    names = x509.SubjectAlternativeName(
        [x509.IPAddress(ipaddress.ip_address(address)), x509.DNSName(hostname)]
    )
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    authority = issue("ca", ca_key.public_key(), x509.BasicConstraints(ca=True, path_length=None))
    return authority, issue("server", key.public_key(), names) + private.decode()


class Provider:
    """Writes the files that a web server has to serve at `issuer`, and signs tokens."""

    def __init__(self, issuer, directory):
        self._issuer, self._key = issuer, rsa.generate_private_key(65537, 2048)
        modulus = _encoded(self._key.public_key().public_numbers().n.to_bytes(256, "big"))
        keys = {"keys": [{"kty": "RSA", "alg": "RS256", "n": modulus, "e": "AQAB"}]}
        discovery = {"issuer": issuer, "jwks_uri": f"{issuer}/keys"}
        (directory / ".well-known").mkdir(parents=True)
        (directory / ".well-known/openid-configuration").write_text(json.dumps(discovery))
        (directory / "keys").write_text(json.dumps(keys))

    def token(self, **claims):
        payload = {"iss": self._issuer, "exp": int(time.time()) + 3600, **claims}
        signed = ".".join(
            _encoded(json.dumps(part).encode()) for part in ({"alg": "RS256"}, payload)
        )
        signature = self._key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256())
        return f"{signed}.{_encoded(signature)}"


def _encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
