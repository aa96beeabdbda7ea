"""Verifies an EKS bearer token. EKS would fetch the URL inside it; the rig checks its signature."""

import base64
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

from .. import iam
from ..place import Place
from ..sigv4 import SignedRequest, sha256

TOKEN = re.compile(r"k8s-aws-v1\.([A-Za-z0-9_-]+)")
STS_HOST = re.compile(r"sts(?:-fips)?(?:\.(?P<region>[a-z0-9-]+))?\.amazonaws\.com(?P<china>\.cn)?")
LIFETIME = timedelta(minutes=15)
FIXED = {
    "Action": "GetCallerIdentity",
    "Version": "2011-06-15",
    "X-Amz-Algorithm": "AWS4-HMAC-SHA256",
    "X-Amz-SignedHeaders": "host;x-k8s-aws-id",
}
REQUIRED = {*FIXED, "X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires", "X-Amz-Signature"}


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def verify(token: str, place: Place, cluster_id: str, rig_url: str) -> iam.Caller:
    """Raises ValueError with the reason for a refusal."""
    _require(len(token) <= 4096, "the token is longer than 4096 bytes")
    encoded = TOKEN.fullmatch(token)
    if not encoded:
        raise ValueError("the token is not k8s-aws-v1. and unpadded URL-safe base64")
    url = urlsplit(base64.urlsafe_b64decode(encoded[1] + "==").decode())
    pairs = parse_qsl(url.query, keep_blank_values=True)
    query = dict(pairs)
    _require(len(query) == len(pairs), "a parameter is repeated")
    wrong = (query.keys() - {"X-Amz-Security-Token"}) ^ REQUIRED
    _require(not wrong, f"missing or unexpected parameters: {sorted(wrong)}")
    for name, value in FIXED.items():
        _require(query[name] == value, f"{name} is not {value}")
    _require(url.path in ("", "/"), "the URL has a path")
    _require(0 <= int(query["X-Amz-Expires"]) <= 900, "X-Amz-Expires is not between 0 and 900")
    signed_at = datetime.strptime(query["X-Amz-Date"], "%Y%m%dT%H%M%SZ").replace(tzinfo=UTC)
    _require(abs(datetime.now(UTC) - signed_at) <= LIFETIME, "the token has expired")

    access_key, scope = query["X-Amz-Credential"].split("/", 1)
    _, region, service, _ = scope.split("/")
    partition = place.partition
    _require(service == "sts", "the token is not signed for STS")
    _require(Place("", region).partition == partition, "the token is for another partition")
    if f"{url.scheme}://{url.netloc}" != rig_url:
        host = STS_HOST.fullmatch(url.netloc)
        _require(
            host
            and url.scheme == "https"
            and (host["region"] or "us-east-1") == region
            and bool(host["china"]) == (partition == "aws-cn"),
            f"{url.netloc} is not the STS host of {region}",
        )

    key = iam.find_key(access_key, region)
    if key is None or key.session_token != query.get("X-Amz-Security-Token"):
        raise ValueError("the credentials are unknown")
    signature = query.pop("X-Amz-Signature")
    headers = {"host": url.netloc, "x-k8s-aws-id": cluster_id}
    request = SignedRequest(
        "GET", "/", query.items(), headers, sha256(b""), query["X-Amz-Date"], scope
    )
    _require(request.signature(key.secret) == signature, "the signature does not match")
    return key.caller
