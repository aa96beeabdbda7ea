"""What the API server asks EKS: whose token is this, and do their access policies allow that?"""

from fnmatch import fnmatchcase

from ..cloud import Cloud
from ..eks.model import Cluster
from ..errors import Json
from . import tokens, users

EVERYTHING = {"apiGroups": ["*"], "resources": ["*"], "nonResourceURLs": ["*"]}
FIXED_RULES = {
    "AmazonEKSClusterAdminPolicy": [{**EVERYTHING, "verbs": ["*"]}],
    "AmazonEKSAdminViewPolicy": [{**EVERYTHING, "verbs": ["get", "list", "watch"]}],
}
#: These policies are modelled on Kubernetes's own user-facing roles.
CLUSTER_ROLES = {
    "AmazonEKSAdminPolicy": "admin",
    "AmazonEKSEditPolicy": "edit",
    "AmazonEKSViewPolicy": "view",
}


def review(cloud: Cloud, cluster_id: str, request: Json) -> Json:
    cluster = next((cluster for cluster in cloud.clusters if cluster.id == cluster_id), None)
    if cluster is None:
        status: Json = {}
    elif request["kind"] == "TokenReview":
        status = _authenticate(cloud, cluster, request["spec"]["token"])
    else:
        status = {"allowed": _authorize(cluster, request["spec"])}
    return {"apiVersion": request["apiVersion"], "kind": request["kind"], "status": status}


def _authenticate(cloud: Cloud, cluster: Cluster, token: str) -> Json:
    try:
        caller = tokens.verify(token, cluster.place, cluster.name, cloud.url)
        user = users.map_caller(cluster, caller)
        if user is None:
            raise ValueError(f"{caller.arn} is not mapped")
    except ValueError as problem:
        cloud.record("token-refused", cluster=cluster.name, reason=str(problem))
        return {"authenticated": False}
    extra = {"arn": [caller.arn], "canonicalArn": [caller.arn_without_path]}
    if user.entry:
        extra["accessEntry"] = [caller.principal_arn]
    identity = {"username": user.name(caller), "groups": user.groups, "extra": extra}
    return {"authenticated": True, "user": identity}


def _authorize(cluster: Cluster, spec: Json) -> bool:
    entry = cluster.entries.get(spec.get("extra", {}).get("accessEntry", [""])[0])
    namespace = spec.get("resourceAttributes", {}).get("namespace")
    for arn, association in entry.policies.items() if entry else ():
        scope = association["accessScope"]
        in_scope = scope["type"] == "cluster" or (
            namespace and any(fnmatchcase(namespace, pattern) for pattern in scope["namespaces"])
        )
        if in_scope and any(_allows(rule, spec) for rule in _rules(cluster, arn.split("/")[-1])):
            return True
    return False


def _rules(cluster: Cluster, policy: str) -> list[Json]:
    if policy not in CLUSTER_ROLES:
        return FIXED_RULES.get(policy, [])
    path = f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{CLUSTER_ROLES[policy]}"
    return list(cluster.control_plane.client.request("GET", path)["rules"])


def _allows(rule: Json, spec: Json) -> bool:
    if wanted := spec.get("resourceAttributes"):
        resource = "/".join(filter(None, [wanted.get("resource"), wanted.get("subresource")]))
        fields = {"apiGroups": wanted.get("group", ""), "resources": resource}
    else:
        wanted = spec["nonResourceAttributes"]
        fields = {"nonResourceURLs": wanted["path"]}
    fields["verbs"] = wanted["verb"]
    return all({"*", value}.intersection(rule.get(field, [])) for field, value in fields.items())
