"""What a bucket's owner, its policy and its objects' KMS keys ask of every caller."""

import json
from dataclasses import replace
from typing import Any

from moto.s3.models import s3_backends

from ..errors import AwsError
from ..iam import Caller, as_list
from ..place import Place
from . import policy, s3
from .policy import Check
from .request import Request

KEY_HEADER = "x-amz-server-side-encryption-aws-kms-key-id"


def _locate(request: Request) -> tuple[Any, str]:
    """The bucket, if it exists, and the object's key."""
    name, _, key = request.action.split(" /", 1)[1].partition("/")
    if name not in s3_backends.bucket_accounts:
        return None, key
    partition, account = s3_backends.bucket_accounts[name]
    return s3_backends[account][partition].buckets.get(name), key


def enforce_policy(request: Request, caller: Caller) -> None:
    """A denial binds everybody, and a caller of another account needs an allowance."""
    bucket, _ = _locate(request)
    if bucket is None:
        return
    statements = as_list(json.loads(bucket.policy)["Statement"]) if bucket.policy else []
    names = {"*", caller.principal_arn, f"arn:{request.place.partition}:iam::{caller.account}:root"}
    context = {"aws:PrincipalArn": caller.principal_arn, "aws:PrincipalAccount": caller.account}
    # S3 refuses a name that is taken, whoever asks.
    for check in (each for each in s3.checks(request) if each.action != "s3:CreateBucket"):
        effects = {
            statement["Effect"]
            for statement in statements
            if names.intersection(_principals(statement["Principal"]))
            and policy.allows(statement, replace(check, context={**context}))
        }
        if "Deny" in effects or (bucket.account_id != caller.account and "Allow" not in effects):
            request.cloud.record(
                "access-denied", caller=caller.arn, call=request.name, **vars(check)
            )
            message = f"User: {caller.arn} is not authorized to perform: {check.action}"
            raise AwsError(403, "AccessDenied", f"{message} on resource: {check.resource}")


def _principals(element: Any) -> list[str]:
    return ["*"] if element == "*" else as_list(element.get("AWS", []))


def key_checks(request: Request) -> list[Check]:
    """What S3 asks KMS as the caller. It refuses a key that the bucket's region does not have."""
    bucket, name = _locate(request)
    if bucket is None or not name:
        return []
    context: policy.Context = {"kms:ViaService": f"s3.{bucket.region_name}.amazonaws.com"}
    if request.action.startswith("PUT ") and (arn := request.headers.get(KEY_HEADER)):
        keys = Place(arn.split(":")[4], bucket.region_name).backend("kms").keys.values()
        if not any(key.arn == arn for key in keys):
            raise AwsError(400, "KMS.NotFoundException", f"Key '{arn}' does not exist")
        return [Check("kms:GenerateDataKey", arn, context)]
    arn = getattr(bucket.keys.get(name), "kms_key_id", None)
    return [Check("kms:Decrypt", arn, context)] if arn and request.action.startswith("GET ") else []
