"""What EKS remembers. Each `view` is the object as the API describes it."""

import threading
import time
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from ..errors import Json, in_use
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
    #: Of the Auto Scaling group, launch template and instance profile that EKS creates.
    resource_name: str
    #: An update has added nodes for the time being.
    is_rolling: bool = False

    @property
    def has_custom_ami(self) -> bool:
        return bool(self.view["amiType"] == "CUSTOM")


@dataclass(eq=False)
class Cluster:
    id: str
    place: Place
    view: Json
    creator: Caller
    control_plane: ControlPlane
    #: The add-ons that run without EKS managing them: its defaults, and those that were preserved.
    unmanaged_addons: set[str]
    entries: dict[str, AccessEntry] = field(default_factory=dict)
    node_groups: dict[str, NodeGroup] = field(default_factory=dict)
    addons: dict[str, Json] = field(default_factory=dict)
    associations: dict[str, Json] = field(default_factory=dict)
    fargate_profiles: dict[str, Json] = field(default_factory=dict)
    capabilities: dict[str, Json] = field(default_factory=dict)
    identity_provider: Json | None = None
    #: By id, each with the node group, add-on or capability that it belongs to.
    updates: dict[str, tuple[str | None, Json]] = field(default_factory=dict)
    #: When it got its version, if that was by an upgrade.
    upgraded_at: float | None = None
    rollback_insights: list[Json] = field(default_factory=list)
    #: By instance id.
    nodes: dict[str, Node] = field(default_factory=dict)
    #: Those of Fargate and Auto Mode, which have no instance in the account. By name.
    hidden_nodes: dict[str, Node] = field(default_factory=dict)
    #: Set when something may have changed for the nodes.
    stale: threading.Event = field(default_factory=threading.Event)

    @property
    def name(self) -> str:
        return str(self.view["name"])

    @property
    def version(self) -> str:
        return str(self.view["version"])

    @property
    def can_roll_back(self) -> bool:
        return self.upgraded_at is not None and time.time() - self.upgraded_at < 7 * 24 * 3600

    def require_idle(self) -> None:
        if self.view["status"] == "UPDATING":
            raise in_use(f"Cluster {self.name} currently has an update in progress")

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

    @property
    def is_ipv6(self) -> bool:
        return bool(self.view["kubernetesNetworkConfig"]["ipFamily"] == "ipv6")

    @property
    def service_cidr(self) -> str:
        key = "serviceIpv6Cidr" if self.is_ipv6 else "serviceIpv4Cidr"
        return str(self.view["kubernetesNetworkConfig"][key])

    @property
    def auto_mode_pools(self) -> list[str]:
        compute = self.view.get("computeConfig", {})
        return list(compute.get("nodePools", [])) if compute.get("enabled") else []

    def find_fargate_profile(self, namespace: str, labels: dict[str, str]) -> Json | None:
        """Of several that select a pod, the first by name takes it."""

        def selects(selector: Json) -> bool:
            return fnmatchcase(namespace, selector["namespace"]) and all(
                any(fnmatchcase(k, key) and fnmatchcase(v, value) for k, v in labels.items())
                for key, value in selector.get("labels", {}).items()
            )

        profiles = (self.fargate_profiles[name] for name in sorted(self.fargate_profiles))
        return next((each for each in profiles if any(map(selects, each["selectors"]))), None)

    def find_association(self, namespace: str, service_account: str) -> Json | None:
        for association in self.associations.values():
            if (association["namespace"], association["serviceAccount"]) == (
                namespace,
                service_account,
            ):
                return association
        return None
