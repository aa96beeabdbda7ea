"""EKS's rules for a node group's launch template, and the copy that it launches from."""

import copy
from dataclasses import dataclass

from ..cloud import Cloud
from ..errors import Json, invalid_parameter
from ..images import AL2023, architectures
from ..moto_fixes import fleet
from ..nodes import user_data
from .model import Cluster

MAX_INSTANCE_TYPES = 20
FORBIDDEN_FIELDS = ("IamInstanceProfile", "InstanceInitiatedShutdownBehavior")


@dataclass(frozen=True)
class Launch:
    #: The launch template data that instances start from, less the instance profile.
    data: Json
    instance_types: list[str]
    #: The fields of the group's description that follow from it.
    view: Json


def _find(cluster: Cluster, wanted: Json) -> tuple[Json, Json]:
    ec2 = cluster.place.ec2
    if ("id" in wanted) == ("name" in wanted):
        raise invalid_parameter("Give either the id or the name of the launch template.")
    template_id = wanted.get("id") or ec2.launch_template_name_to_ids.get(wanted.get("name"))
    template = ec2.launch_templates.get(template_id)
    number = wanted.get("version", "$Default")
    if template is None or (number.isdigit() and not 1 <= int(number) <= len(template.versions)):
        raise invalid_parameter(f"The launch template could not be found: {wanted}")
    version = template.get_version(number)
    reference = {"id": template.id, "name": template.name, "version": str(version.number)}
    return reference, copy.deepcopy(version.data)


def _check_template(data: Json, request: Json) -> None:
    for name in FORBIDDEN_FIELDS:
        if data.get(name):
            raise invalid_parameter(f"A node group's launch template cannot set {name}.")
    is_block = request.get("capacityType") == "CAPACITY_BLOCK"
    if data.get("InstanceMarketOptions", {}).get("MarketType") != (
        "capacity-block" if is_block else None
    ):
        raise invalid_parameter(
            "InstanceMarketOptions is for the capacity type CAPACITY_BLOCK, which needs it."
        )
    if is_block and not data.get("InstanceType"):
        raise invalid_parameter(
            "With a Capacity Block, the launch template names the instance type."
        )
    if any(interface.get("SubnetId") for interface in data.get("NetworkInterfaces") or []):
        raise invalid_parameter("A node group's launch template cannot set a subnet.")
    for name in ("diskSize", "remoteAccess"):
        if request.get(name):
            raise invalid_parameter(f"With a launch template, {name} must be set within it.")
    if data.get("InstanceType") and request.get("instanceTypes"):
        raise invalid_parameter("Instance types are set in both the template and the node group.")


def _choose_image(cloud: Cloud, cluster: Cluster, data: Json, request: Json) -> Json:
    if data.get("ImageId"):
        ami_type = request.get("amiType", "CUSTOM")
        if ami_type != "CUSTOM" or request.get("version") or request.get("releaseVersion"):
            raise invalid_parameter(
                "With an AMI in the template, amiType, version and releaseVersion must be unset."
            )
        return {"amiType": "CUSTOM", "version": cluster.version, "releaseVersion": data["ImageId"]}
    ami_type = request.get("amiType", "AL2023_x86_64_STANDARD")
    version = request.get("version", cluster.version)
    image = cloud.images.for_node_group(ami_type, version, request.get("releaseVersion"))
    if image is None:
        release = request.get("releaseVersion", "")
        raise invalid_parameter(f"There is no {ami_type} AMI {release} for version {version}.")
    text = user_data.decode(data.get("UserData"))
    if image.os == AL2023 and text and not user_data.is_multipart(text):
        raise invalid_parameter("User data was not in the MIME multipart format.")
    data["ImageId"] = cloud.images.register(cluster.place, image)
    return {"amiType": ami_type, "version": version, "releaseVersion": image.release}


def resolve(cloud: Cloud, cluster: Cluster, request: Json) -> Launch:
    """`request` has the fields of CreateNodegroup."""
    ec2 = cluster.place.ec2
    view: Json = {}
    data: Json = {}
    if "launchTemplate" in request:
        view["launchTemplate"], data = _find(cluster, request["launchTemplate"])
        _check_template(data, request)
    view.update(_choose_image(cloud, cluster, data, request))

    types = request.get("instanceTypes") or [data.get("InstanceType") or "t3.medium"]
    if len(types) > MAX_INSTANCE_TYPES:
        raise invalid_parameter(f"A node group has at most {MAX_INSTANCE_TYPES} instance types.")
    if problem := fleet.template_problem(ec2, data, types):
        raise invalid_parameter(problem)
    for instance_type in types:
        if ec2.amis[data["ImageId"]].architecture not in architectures(instance_type):
            raise invalid_parameter(f"{instance_type} does not fit the AMI's architecture.")

    # Any group in the template stops EKS from attaching its own.
    if not fleet.security_group_ids(data):
        own = [cluster.vpc_config["clusterSecurityGroupId"]]
        if interfaces := data.get("NetworkInterfaces"):
            interfaces[0]["Groups"] = own
        else:
            data["SecurityGroupIds"] = own
    return Launch(data, types, view)
