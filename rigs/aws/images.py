"""AMIs that know what they contain, and the public SSM parameters that name them."""

import hashlib
import re
from dataclasses import dataclass, replace
from datetime import date, timedelta

from moto.ec2.models.amis import Ami
from moto.ec2.models.instance_types import INSTANCE_TYPES

from .place import Place

AL2023 = "al2023"
BOTTLEROCKET = "bottlerocket"
UBUNTU = "ubuntu"

PARAMETERS = {
    AL2023: re.compile(
        r"/aws/service/eks/optimized-ami/(?P<kubernetes>1\.\d+)/amazon-linux-2023"
        r"/(?!arm64/neuron)(?P<architecture>x86_64|arm64)/(?P<variant>standard|nvidia|neuron)"
        r"/recommended/(?P<field>image_id|release_version)"
    ),
    BOTTLEROCKET: re.compile(
        r"/aws/service/bottlerocket/aws-k8s-(?P<kubernetes>1\.\d+)(-(?P<variant>nvidia|fips))?"
        r"/(?P<architecture>x86_64|arm64)/latest/(?P<field>image_id|image_version)"
    ),
}
UBUNTU_PARAMETER = re.compile(
    r"/aws/service/canonical/ubuntu/server/(?P<release>2[246]\.04)/stable/current"
    r"/(?P<architecture>amd64|arm64)/hvm/ebs-gp(?P<volume>[23])/ami-id"
)
AMAZON_LINUX = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"
AMI_TYPE = re.compile(r"(AL2023|BOTTLEROCKET)_(x86_64|ARM_64)(?:_(STANDARD|NVIDIA|NEURON|FIPS))?")


@dataclass(frozen=True)
class Image:
    os: str
    architecture: str
    kubernetes: str
    variant: str = "standard"
    generation: int = 0

    @property
    def name(self) -> str:
        """As its publisher would name it."""
        arch, variant, release = self.architecture, self.variant, self.release
        if variant in ("custom", "plain"):
            return f"{variant}-{self.os}-{arch}-{release}"
        if self.os == UBUNTU:
            return f"ubuntu/images/hvm-ssd/ubuntu-{variant}-{arch}-server-{release}"
        if self.os == BOTTLEROCKET:
            flavor = "" if variant == "standard" else f"-{variant}"
            return f"bottlerocket-aws-k8s-{self.kubernetes}{flavor}-{arch}-v{release}"
        return f"amazon-eks-node-al2023-{arch}-{variant}-{self.kubernetes}-v{release[-8:]}"

    @property
    def release(self) -> str:
        if self.os == UBUNTU:
            return f"{date(2026, 12, 1) + timedelta(self.generation):%Y%m%d}"
        if self.os == BOTTLEROCKET:
            return f"1.{50 + self.generation}.0-0a1b2c3d"
        return f"{self.kubernetes}.0-{date(2026, 12, 1) + timedelta(self.generation):%Y%m%d}"


def architectures(instance_type: str) -> list[str]:
    """Empty for a type that EC2 does not have."""
    facts = INSTANCE_TYPES.get(instance_type)
    return list(facts["ProcessorInfo"]["SupportedArchitectures"]) if facts else []


class Images:
    def __init__(self) -> None:
        self._generation = 0
        self._by_id: dict[tuple[str, str], Image] = {}

    def publish(self) -> None:
        """Moves every public parameter on to a new AMI. The old AMIs stay usable."""
        self._generation += 1

    def find(self, place: Place, image_id: str) -> Image | None:
        return self._by_id.get((place.region, image_id))

    def register(self, place: Place, image: Image) -> str:
        digest = hashlib.sha256(f"{place.region} {image}".encode()).hexdigest()
        image_id = f"ami-0{digest[:16]}"
        self._by_id[place.region, image_id] = image
        if image_id not in place.ec2.amis:
            place.ec2.amis[image_id] = Ami(
                place.ec2,
                image_id,
                name=image.name,
                architecture=image.architecture,
                virtualization_type="hvm",
                root_device_type="ebs",
                root_device_name="/dev/xvda",
                region_name=place.ec2.describe_availability_zones()[0].name,
                public=True,
            )
        return image_id

    def parameter(self, place: Place, name: str) -> str | None:
        if name == AMAZON_LINUX:
            return self.register(place, Image(AL2023, "x86_64", "", "plain", self._generation))
        if ubuntu := UBUNTU_PARAMETER.fullmatch(name):
            # Canonical moved from gp2 to gp3 with 23.10.
            if (ubuntu["release"] == "22.04") != (ubuntu["volume"] == "2"):
                return None
            architecture = ubuntu["architecture"].replace("amd64", "x86_64")
            image = Image(UBUNTU, architecture, "", ubuntu["release"], self._generation)
            return self.register(place, image)
        for os, pattern in PARAMETERS.items():
            if match := pattern.fullmatch(name):
                variant = match["variant"] or "standard"
                image = Image(
                    os, match["architecture"], match["kubernetes"], variant, self._generation
                )
                return (
                    self.register(place, image) if match["field"] == "image_id" else image.release
                )
        return None

    def releases(self, place: Place, path: str) -> dict[str, str]:
        """The parameters of every release so far in the family at `path`, with their AMIs."""
        for newest in ("recommended", "latest"):
            image_id = self.parameter(place, f"{path}/{newest}/image_id")
            if image_id and (image := self.find(place, image_id)):
                every = (replace(image, generation=n) for n in range(self._generation + 1))
                return {f"{path}/{it.release}/image_id": self.register(place, it) for it in every}
        return {}

    def for_node_group(self, ami_type: str, kubernetes: str, release: str | None) -> Image | None:
        """The AMI that EKS picks: the given release, or else the newest."""
        match = AMI_TYPE.fullmatch(ami_type)
        if not match:
            return None
        architecture = "arm64" if match[2] == "ARM_64" else "x86_64"
        first = Image(match[1].lower(), architecture, kubernetes, (match[3] or "standard").lower())
        newest_first = (replace(first, generation=n) for n in range(self._generation, -1, -1))
        return next((image for image in newest_first if release in (None, image.release)), None)
