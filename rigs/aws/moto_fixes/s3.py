"""Bucket tags, bucket policies and the removal of versioned buckets."""

from typing import Any
from xml.etree import ElementTree

from moto.iam.access_control import PermissionResult
from moto.s3.models import FakeBucket, FakeDeleteMarker
from moto.s3.responses import S3Response

from .patching import Function, around


def install() -> None:
    # Emptying a versioned bucket calls this on delete markers too.
    FakeDeleteMarker.dispose = lambda *_, **__: None
    # moto ignores principals and conditions. `authorization/buckets.py` evaluates the policy.
    FakeBucket.get_permission = lambda *_: PermissionResult.NEUTRAL

    @around(S3Response, "_bucket_response_put")
    def keep_creation_tags(original: Function, handler: Any, *args: Any, **kwargs: Any) -> Any:
        body = handler.body if isinstance(handler.body, bytes) else (handler.body or "").encode()
        result = original(handler, *args, **kwargs)
        if b"<CreateBucketConfiguration" in body:
            tags = ElementTree.fromstring(body).iterfind(".//{*}Tag")
            if pairs := {tag.findtext("{*}Key"): tag.findtext("{*}Value") for tag in tags}:
                handler.backend.put_bucket_tagging(handler.bucket_name, pairs)
        return result
