"""Enforces the policies of restricted callers."""

from collections.abc import Callable
from dataclasses import replace

from ..errors import AwsError, Json
from ..iam import Caller
from . import buckets, ec2, eks, policy, s3, services
from .policy import Check
from .request import Request

CHECKS: dict[str, Callable[[Request], list[Check]]] = {
    "acm": lambda request: request.on(request.get("CertificateArn")),
    "autoscaling": services.autoscaling,
    "dynamodb": services.dynamodb,
    "ec2": ec2.checks,
    "eks": eks.checks,
    "elasticloadbalancing": services.elasticloadbalancing,
    "events": services.events,
    "iam": services.iam,
    "kms": services.kms,
    "logs": services.logs,
    "route53": services.route53,
    "s3": s3.checks,
    "secretsmanager": services.secretsmanager,
    "sqs": services.sqs,
    "ssm": services.ssm,
    "sts": lambda request: request.on(request.get("RoleArn"), "TagSession"),
}
CODES = {"ec2": "UnauthorizedOperation"} | dict.fromkeys(
    ("dynamodb", "eks", "events", "kms", "logs", "ssm", "tag"), "AccessDeniedException"
)


def authorize(request: Request, caller: Caller) -> list[str]:
    """Returns the actions that the call took, if its caller is restricted."""
    of_keys = []
    if request.service == "s3":
        buckets.enforce_policy(request, caller)
        of_keys = buckets.key_checks(request)
    statements: list[Json] | None = request.cloud.restrictions.get(caller.principal_arn)
    if statements is None or request.name == "sts:GetCallerIdentity":
        return []
    if request.service == "tagging":
        request = replace(request, service="tag")
    is_plain = services.takes_no_resource(request)
    checks = [Check(request.name)] if is_plain else CHECKS[request.service](request)
    checks += of_keys
    everywhere = {
        "aws:RequestedRegion": request.place.region,
        "aws:PrincipalAccount": caller.account,
    }
    for check in checks:
        whole = replace(check, context={**check.context, **everywhere})
        if not any(policy.allows(statement, whole) for statement in statements):
            request.cloud.record(
                "access-denied", caller=caller.arn, call=request.name, **vars(check)
            )
            message = (
                f"User: {caller.arn} is not authorized to perform: {check.action} on resource: "
                f"{check.resource} because no identity-based policy allows it"
            )
            raise AwsError(403, CODES.get(request.service, "AccessDenied"), message)
    return sorted({check.action for check in checks})
