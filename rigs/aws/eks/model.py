"""What EKS remembers. Each `view` is the object as the API describes it."""

import threading
from dataclasses import dataclass, field

from ..errors import Json
from ..iam import Caller
from ..kubernetes.cluster import Node
from ..kubernetes.control_plane import ControlPlane
from ..place import Place


def minor(version: str) -> int:
    return int(version.split(".")[1])


@dataclass
class AccessEntry:
    view: Json
    #: None where the principal lives in an account that the rig does not hold.
    principal_id: str | None
    policies: dict[str, Json] = field(default_factory=dict)


@dataclass
class NodeGroup:
    view: Json
    #: Of the Auto Scaling group, launch template and instance profile that EKS makes.
    resource_name: str
    #: An update has added nodes for the time being.
    is_rolling: bool = False

    @property
    def has_custom_image(self) -> bool:
        return bool(self.view["amiType"] == "CUSTOM")


@dataclass(eq=False)
class Cluster:
    id: str
    place: Place
    view: Json
    creator: Caller
    control_plane: ControlPlane
    #: EKS installed its own unmanaged CNI, kube-proxy and CoreDNS.
    has_default_addons: bool
    entries: dict[str, AccessEntry] = field(default_factory=dict)
    node_groups: dict[str, NodeGroup] = field(default_factory=dict)
    addons: dict[str, Json] = field(default_factory=dict)
    associations: dict[str, Json] = field(default_factory=dict)
    #: By id, each with the node group or add-on that it belongs to.
    updates: dict[str, tuple[str | None, Json]] = field(default_factory=dict)
    #: By instance id.
    nodes: dict[str, Node] = field(default_factory=dict)
    #: Set when something may have changed for the nodes.
    stale: threading.Event = field(default_factory=threading.Event)

    @property
    def name(self) -> str:
        return str(self.view["name"])

    @property
    def version(self) -> str:
        return str(self.view["version"])

    @property
    def mode(self) -> str:
        return str(self.view["accessConfig"]["authenticationMode"])

    @property
    def vpc_config(self) -> Json:
        config: Json = self.view["resourcesVpcConfig"]
        return config

    @property
    def subnet_ids(self) -> list[str]:
        return list(self.vpc_config["subnetIds"])

    def find_association(self, namespace: str, service_account: str) -> Json | None:
        for association in self.associations.values():
            if (association["namespace"], association["serviceAccount"]) == (
                namespace,
                service_account,
            ):
                return association
        return None
