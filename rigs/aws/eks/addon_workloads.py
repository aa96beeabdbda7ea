"""What the add-ons for DNS, the CNI and cert-manager put in a cluster. Others put nothing."""

import yaml

from ..kubernetes import definitions, system_workloads
from .model import Cluster

#: What EKS installs, unmanaged, unless `bootstrapSelfManagedAddons` is false.
DEFAULTS = ("coredns", "kube-proxy", "vpc-cni")


def install(cluster: Cluster, addon: str, configuration: str = "") -> None:
    client = cluster.control_plane.client
    if addon == "coredns":
        system_workloads.install_dns(client, yaml.safe_load(configuration) or {})
    elif addon == "vpc-cni":
        system_workloads.install_cni(client, "aws-node")
    elif addon == "cert-manager":
        for kind in ("Certificate", "ClusterIssuer", "Issuer"):
            body = definitions.definition("cert-manager.io", kind, f"{kind.lower()}s")
            if not client.find(f"{definitions.PATH}/{body['metadata']['name']}"):
                client.request("POST", definitions.PATH, body)


def remove(cluster: Cluster, addon: str) -> None:
    client = cluster.control_plane.client
    if addon == "coredns":
        system_workloads.remove(client, "deployments", "coredns")
    elif addon == "vpc-cni":
        system_workloads.remove(client, "daemonsets", "aws-node")
