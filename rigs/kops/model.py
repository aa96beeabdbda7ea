"""A Cluster and its InstanceGroups, with the defaults and names that kops derives."""

from dataclasses import dataclass
from typing import Any

from rigs.aws.errors import Json

NODE_LABEL_TAG = "k8s.io/cluster-autoscaler/node-template/label/"
GROUP_TAG = "kops.k8s.io/instancegroup"


def dig(document: Any, path: str, default: Any = None) -> Any:
    for key in path.split("."):
        document = document.get(key) if isinstance(document, dict) else None
    return default if document is None else document


def tag_list(tags: dict[str, str]) -> list[Json]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def tag_map(tags: list[Json] | None) -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in tags or []}


def release(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.removeprefix("v").split("."))


@dataclass(frozen=True)
class Manifest:
    document: Json

    @property
    def name(self) -> str:
        return str(dig(self.document, "metadata.name", ""))

    def get(self, path: str, default: Any = None) -> Any:
        return dig(self.document, f"spec.{path}", default)


class Group(Manifest):
    @property
    def is_control_plane(self) -> bool:
        return self.get("role") in ("Master", "ControlPlane")

    @property
    def role(self) -> str:
        return "control-plane" if self.is_control_plane else "node"

    @property
    def sizes(self) -> tuple[int, int]:
        default = 1 if self.is_control_plane else 2
        return self.get("minSize", default), self.get("maxSize", default)


class Cluster(Manifest):
    @property
    def subnets(self) -> dict[str, Json]:
        return {subnet.get("name", ""): subnet for subnet in self.get("subnets", [])}

    @property
    def region(self) -> str:
        zones = [subnet.get("zone", "") for subnet in self.subnets.values()]
        return str(zones[0][:-1]) if zones else ""

    @property
    def cni(self) -> str:
        return str(next(iter(self.get("networking", {})), "kubenet"))

    @property
    def uses_dns(self) -> bool:
        return bool(self.get("topology.dns.type") != "None")

    @property
    def ownership_tag(self) -> str:
        return f"kubernetes.io/cluster/{self.name}"

    @property
    def short_name(self) -> str:
        """For load balancers and target groups, whose names have 32 characters at most."""
        return self.name.replace(".", "-")[:16].rstrip("-")

    def owned_tags(self, name: str) -> dict[str, str]:
        own = {"Name": name, "KubernetesCluster": self.name, self.ownership_tag: "owned"}
        return {**own, **self.get("cloudLabels", {})}

    def scaling_group_name(self, group: Group) -> str:
        return f"{group.name}.{'masters.' * group.is_control_plane}{self.name}"

    def subnets_of(self, group: Group) -> list[Json]:
        return [self.subnets[name] for name in group.get("subnets", [])]
