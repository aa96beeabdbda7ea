"""A certificate authority for one cluster, and the certificates that it issues."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

YEAR = timedelta(days=365)
SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=True,
    key_cert_sign=True,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    crl_sign=False,
    encipher_only=False,
    decipher_only=False,
)


@dataclass(frozen=True)
class KeyPair:
    certificate: str
    key: str


class Authority:
    NAME = "CN=kubernetes"

    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        uses = x509.BasicConstraints(True, None), SIGNS_CERTIFICATES
        self.certificate = self._sign(self.NAME, self._key, YEAR, *uses)

    def issue_server(self, names: tuple[str, ...]) -> KeyPair:
        loopback = x509.IPAddress(ip_address("127.0.0.1"))
        return self._issue(
            "CN=kube-apiserver",
            YEAR,
            x509.SubjectAlternativeName([loopback, *map(x509.DNSName, names)]),
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
        )

    def issue_client(self, user: str, group: str, lifetime: timedelta) -> KeyPair:
        use = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
        return self._issue(f"CN={user},O={group}", lifetime, use)

    def _issue(self, subject: str, lifetime: timedelta, *uses: x509.ExtensionType) -> KeyPair:
        key = ec.generate_private_key(ec.SECP256R1())
        text = key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        return KeyPair(self._sign(subject, key, lifetime, *uses), text.decode())

    def _sign(
        self,
        subject: str,
        key: ec.EllipticCurvePrivateKey,
        lifetime: timedelta,
        *uses: x509.ExtensionType,
    ) -> str:
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(self.NAME),
            subject_name=x509.Name.from_rfc4514_string(subject),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(hours=1),
            not_valid_after=now + lifetime,
        )
        # Python 3.13 and later verify strictly, and want both identifiers.
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
            *uses,
        ):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        certificate = builder.sign(self._key, hashes.SHA256())
        return certificate.public_bytes(serialization.Encoding.PEM).decode()
