"""The resource and the context of a call to each of the other services."""

import re
from dataclasses import replace

from . import ec2, reference
from .policy import Check, Context, tag_keys
from .request import Request, as_tags, passing


def iam(request: Request) -> list[Check]:
    backend, context = request.place.iam, Context()
    role = next((it for it in backend.roles.values() if it.name == request.get("RoleName")), None)
    path = request.get("Path") or "/"
    role_arn = role.arn if role else request.iam_arn(f"role{path}{request.get('RoleName')}")
    if name := request.get("InstanceProfileName"):
        profile = backend.instance_profiles.get(name)
        arn = profile.arn if profile else request.iam_arn(f"instance-profile{path}{name}")
        passes = request.action == "AddRoleToInstanceProfile"
        return request.on(arn, "TagInstanceProfile") + [passing(role_arn, "ec2")] * passes
    if "OpenIDConnectProvider" in request.action:
        url = request.get("Url").removeprefix("https://")
        arn = request.get("OpenIDConnectProviderArn") or request.iam_arn(f"oidc-provider/{url}")
        if provider := backend.open_id_providers.get(arn):
            context = tag_keys("Resource", as_tags(list(provider.tags.values())))
        return request.on(arn, "TagOpenIDConnectProvider", context)
    if request.action in ("GetPolicy", "GetPolicyVersion"):
        return [Check(request.name, request.get("PolicyArn"))]
    for key, parameter in (
        ("PolicyARN", "PolicyArn"),
        ("PermissionsBoundary", "PermissionsBoundary"),
    ):
        if request.get(parameter):
            context[f"iam:{key}"] = request.get(parameter)
    return request.on(role_arn if request.get("RoleName") else "*", "TagRole", context)


def autoscaling(request: Request) -> list[Check]:
    groups = request.place.autoscaling.autoscaling_groups
    name = request.get("AutoScalingGroupName", "Tags.member.1.ResourceId")
    for group in groups.values():
        if any(state.instance.id == request.get("InstanceId") for state in group.instance_states):
            name = group.name
    tags = as_tags(groups[name].tags) if name in groups else {}
    arn = request.place.arn("autoscaling", f"autoScalingGroup:ID:autoScalingGroupName/{name}")
    context = {**tag_keys("Resource", tags), **tag_keys("Request", request.tags())}
    template = {key.rsplit(".", 1)[-1]: value for key, value in request.parameters.items()}
    subnets = request.get("VPCZoneIdentifier").split(",")
    return [
        Check(request.name, arn, context),
        *ec2.launching(
            request,
            template.get("LaunchTemplateId", ""),
            template.get("LaunchTemplateName", ""),
            subnets,
        ),
        *[request.linking("autoscaling")] * (request.action == "CreateAutoScalingGroup"),
    ]


def elasticloadbalancing(request: Request) -> list[Check]:
    if request.action in ("CreateLoadBalancer", "CreateTargetGroup"):
        kind = "targetgroup" if "Target" in request.action else "loadbalancer/net"
        arn = request.place.arn(request.service, f"{kind}/{request.get('Name')}/ID")
        context: Context = {"elasticloadbalancing:CreateAction": request.action}
        return [*request.on(arn, "AddTags", context), request.linking(request.service)]
    arn = request.get("ListenerArn", "LoadBalancerArn", "TargetGroupArn", "ResourceArns.member.1")
    tags = request.place.backend("elbv2").tagging_service.get_tag_dict_for_resource(arn)
    return request.on(arn, "AddTags", tag_keys("Resource", tags))


def kms(request: Request) -> list[Check]:
    if request.action == "CreateKey":
        return request.on("*")
    backend, name = request.place.backend("kms"), request.get("KeyId")
    key = name.rsplit("/", 1)[-1]
    context = Context()
    if name.startswith("alias/"):
        context["kms:RequestAlias"] = name
    elif key in backend.keys:
        context = tag_keys("Resource", backend.tagger.get_tag_dict_for_resource(key))
    arn = name if name.startswith("arn:") else request.place.arn("kms", f"key/{key}")
    return request.on(arn, context=context)


def logs(request: Request) -> list[Check]:
    group = request.place.arn("logs", f"log-group:{request.get('logGroupName')}")
    own, *tagging = request.on(request.get("resourceArn") or group)
    return [own if request.get("resourceArn") else replace(own, resource=f"{group}:*"), *tagging]


def dynamodb(request: Request) -> list[Check]:
    item = request.parameters.get("Key") or request.parameters.get("Item", {})
    keys: Context = {"dynamodb:LeadingKeys": [item["LockID"]["S"]]} if "LockID" in item else {}
    table = request.place.arn("dynamodb", f"table/{request.get('TableName')}")
    return request.on(request.get("ResourceArn") or table, context=keys)


def sqs(request: Request) -> list[Check]:
    name = request.get("QueueName", "QueueUrl").rsplit("/", 1)[-1]
    return request.on(request.place.arn("sqs", name), "TagQueue")


def events(request: Request) -> list[Check]:
    rule = request.place.arn("events", f"rule/{request.get('Name', 'Rule')}")
    return request.on(request.get("ResourceARN") or rule)


def secretsmanager(request: Request) -> list[Check]:
    """An ARN ends in six random characters, which no policy can count on."""
    secret = request.get("SecretId")
    arn = request.place.arn("secretsmanager", f"secret:{secret}-Ab12Cd")
    return request.on(secret if secret.startswith("arn:") else arn)


def ssm(request: Request) -> list[Check]:
    if request.action == "StartSession":
        place, target = request.place, request.get("Target")
        tags = place.ec2.tags.get(target, {})
        context: Context = {f"ssm:resourceTag/{key}": value for key, value in tags.items()}
        document = place.arn("ssm", f"document/{request.get('DocumentName')}")
        instance = Check(request.name, place.arn("ec2", f"instance/{target}"), context)
        return [instance, Check(request.name, document.replace(place.account, ""))]
    name = request.get("Name", "Path")
    arn = request.place.arn("ssm", f"parameter{name}")
    return request.on(arn.replace(request.place.account, "") if name.startswith("/aws/") else arn)


def route53(request: Request) -> list[Check]:
    method, path = request.action.split(" /2013-04-01/")
    zone = re.search(r"hostedzone/(\w+)", path)
    shape = path.replace(zone[1], "ID").rstrip("/") if zone else path
    action = {
        "GET hostedzone": "ListHostedZones",
        "GET hostedzonesbyname": "ListHostedZonesByName",
        "GET hostedzone/ID": "GetHostedZone",
        "GET hostedzone/ID/rrset": "ListResourceRecordSets",
        "GET tags/hostedzone/ID": "ListTagsForResource",
        "POST hostedzone/ID/rrset": "ChangeResourceRecordSets",
        "POST hostedzone/ID/associatevpc": "AssociateVPCWithHostedZone",
    }[f"{method} {shape}"]
    names = [name.rstrip(".") for name in re.findall("<Name>(.*?)</Name>", request.body.decode())]
    context: Context = {"route53:ChangeResourceRecordSetsNormalizedRecordNames": names}
    arn = f"arn:{request.place.partition}:route53:::{zone[0]}" if zone else "*"
    return [Check(f"route53:{action}", arn, context)]


def takes_no_resource(request: Request) -> bool:
    is_named = " " not in request.action and not request.action.startswith("Create")
    return is_named and not reference.resource_types(request.name)
