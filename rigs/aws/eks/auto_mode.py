"""EKS's rules for turning Auto Mode on and off."""

from .. import iam
from ..errors import Json, invalid_parameter
from ..place import Place

SETTINGS = ("computeConfig", "storageConfig", "kubernetesNetworkConfig")
POOLS = {"general-purpose", "system"}
CLUSTER_POLICIES = ("Compute", "BlockStorage", "LoadBalancing", "Networking")


def check(place: Place, request: Json, role_arn: str, mode: str) -> bool:
    """Returns whether the request turns Auto Mode on."""
    compute = request.get("computeConfig", {})
    parts = (
        compute,
        request.get("storageConfig", {}).get("blockStorage", {}),
        request.get("kubernetesNetworkConfig", {}).get("elasticLoadBalancing", {}),
    )
    states = {part.get("enabled", False) for part in parts}
    if len(states) > 1:
        raise invalid_parameter(
            "Compute, block storage and load balancing must all be enabled or all disabled."
        )
    if states == {False}:
        return False
    if mode == "CONFIG_MAP":
        raise invalid_parameter("Auto Mode needs access entries.")
    role = iam.find_role(place, role_arn)
    if not iam.trusts_service(role, "eks", "sts:TagSession"):
        raise invalid_parameter("Auto Mode needs sts:TagSession in the cluster role's trust.")
    for name in CLUSTER_POLICIES:
        if not any(f"/AmazonEKS{name}Policy" in arn for arn in role.managed_policies):
            raise invalid_parameter(f"The role {role_arn} lacks AmazonEKS{name}Policy.")
    _check_pools(place, compute.get("nodePools", []), compute.get("nodeRoleArn"))
    return True


def _check_pools(place: Place, pools: list[str], role_arn: str | None) -> None:
    if unknown := set(pools) - POOLS:
        raise invalid_parameter(f"{min(unknown)} is not a built-in node pool.")
    if bool(pools) != bool(role_arn):
        raise invalid_parameter("nodePools and nodeRoleArn must be given together.")
    role = iam.find_role(place, role_arn)
    if pools and (role is None or not iam.trusts_service(role, "ec2")):
        raise invalid_parameter(f"The role {role_arn} is missing or does not trust EC2.")
