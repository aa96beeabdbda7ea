"""Tags on any EKS resource."""

from ..errors import AwsError, Json
from .call import Call


def _tags(call: Call) -> Json:
    for cluster in call.cloud.clusters:
        views = [
            ("arn", cluster.view),
            *(("nodegroupArn", group.view) for group in cluster.node_groups.values()),
            *(("accessEntryArn", entry.view) for entry in cluster.entries.values()),
            *(("addonArn", addon) for addon in cluster.addons.values()),
            *(("associationArn", association) for association in cluster.associations.values()),
            *(("fargateProfileArn", each) for each in cluster.fargate_profiles.values()),
            *(("arn", capability) for capability in cluster.capabilities.values()),
            *(("identityProviderConfigArn", each) for each in [cluster.identity_provider] if each),
        ]
        for key, view in views:
            if cluster.place == call.place and view[key] == call["resourceArn"]:
                tags: Json = view["tags"]
                return tags
    raise AwsError(404, "NotFoundException", f"No resource has the ARN {call['resourceArn']}.")


def tag_resource(call: Call) -> Json:
    _tags(call).update(call["tags"])
    return {}


def untag_resource(call: Call) -> Json:
    for key in call["tagKeys"]:
        _tags(call).pop(key, None)
    return {}


def list_tags_for_resource(call: Call) -> Json:
    return {"tags": _tags(call)}


HANDLERS = (tag_resource, untag_resource, list_tags_for_resource)
