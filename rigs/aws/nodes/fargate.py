"""Whether Fargate could start a pod of a profile."""

from .. import iam
from ..eks.model import Cluster
from ..errors import Json
from ..kubernetes import users
from . import network

PULL = ("ecr:BatchGetImage", "ecr:GetAuthorizationToken", "ecr:GetDownloadUrlForLayer")


def problem(cluster: Cluster, profile: Json) -> str | None:
    place = cluster.place
    role = iam.find_role(place, profile["podExecutionRoleArn"])
    if role is None or iam.missing_actions(place, role, PULL):
        return "the pod execution role cannot pull images"
    user = users.map_caller(cluster, iam.Caller(place.account, role.arn, role.id, "fargate"))
    if not user or "system:nodes" not in user.groups:
        return "the pod execution role is not mapped as a node"
    problems = (network.hidden_node_problem(cluster, subnet) for subnet in profile["subnets"])
    return next(filter(None, problems), None)
