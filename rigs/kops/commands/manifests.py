"""`get` and `replace`, which touch only the store."""

import json
from copy import deepcopy
from datetime import UTC, datetime

import yaml

from .. import schema, validation
from ..errors import KopsError, OutOfBoundsError, raise_all
from ..model import Cluster, Group, Manifest, dig
from ..run import Run
from ..store import Store


def get_cluster(run: Run) -> None:
    cluster = Store(run, run.name).find_cluster()
    if cluster is None:
        raise KopsError(f'cluster not found "{run.name}"')
    run.stdout += json.dumps(cluster.document)


def get_groups(run: Run) -> None:
    store = Store(run, run.name)
    store.cluster(f'error fetching cluster "{run.name}"')
    documents = [group.document for group in store.groups()]
    if not documents:
        raise KopsError("no InstanceGroup objects found")
    run.stdout += json.dumps(documents[0] if len(documents) == 1 else documents)


def replace(run: Run) -> None:
    """One document after another, so a failure leaves the earlier ones stored."""
    name = run.options["filename"]
    try:
        text = run.stdin if name == "-" else (run.directory / name).read_text()
    except OSError as error:
        raise KopsError(f'error reading file "{name}": {error.strerror}') from error
    if run.options["state"].startswith("file://"):
        run.log("W", "The local filesystem state store is not functional for running clusters")
    for section in text.replace("\r\n", "\n").split("\n---\n"):
        try:
            document = yaml.load(section, yaml.CSafeLoader)
            schema.check(document)
        except (yaml.YAMLError, KopsError) as error:
            raise KopsError(f'error parsing file "{name}": {error}') from error
        if document["kind"] == "Cluster":
            _replace_cluster(run, Cluster(document))
        else:
            _replace_group(run, Group(document))


def _replace_cluster(run: Run, cluster: Cluster) -> None:
    if cluster.get("cloudProvider") != "aws" or not cluster.region:
        raise OutOfBoundsError("the cluster must be on AWS, and its subnets must have zones")
    store = Store(run, cluster.name)
    old = store.find_cluster()
    run.region = cluster.region
    if old is None:
        cluster = with_assignments(run, cluster)
        raise_all("error creating cluster: ", list(validation.cluster_problems(cluster)))
    else:
        raise_all("error replacing cluster: ", list(validation.cluster_problems(cluster)))
        raise_all("error replacing cluster: ", list(validation.change_problems(old, cluster)))
    _stamp(cluster, old)
    store.save(cluster)


def with_assignments(run: Run, cluster: Cluster) -> Cluster:
    """What kops fills in for a new cluster and at every update, but not when it replaces one."""
    document = deepcopy(cluster.document)
    spec = document["spec"]
    for etcd in spec.get("etcdClusters", []):
        etcd.setdefault("manager", {}).setdefault("backupRetentionDays", 90)
    if "networkCIDR" not in spec and "networkID" in spec:
        [vpc] = run.aws("ec2").describe_vpcs(VpcIds=[spec["networkID"]])["Vpcs"]
        spec["networkCIDR"] = vpc["CidrBlock"]
        if cluster.cni == "amazonvpc":
            spec["nonMasqueradeCIDR"] = vpc["CidrBlock"]
    spec.setdefault("nonMasqueradeCIDR", "100.64.0.0/10")
    if cluster.get("topology.dns.type", "Public") == "Public":
        spec.setdefault("masterPublicName", f"api.{cluster.name}")
    return Cluster(document)


def _replace_group(run: Run, group: Group) -> None:
    name = dig(group.document, "metadata.labels", {}).get("kops.k8s.io/cluster")
    if not name:
        raise KopsError('must specify "kops.k8s.io/cluster" label with cluster name')
    store = Store(run, name)
    if store.find_cluster() is None:
        raise KopsError(f'cluster "{name}" not found')
    old = store.find_group(group.name)
    if old is None:
        run.log("I", f"instanceGroup: {group.name} was not found, creating resource now")
    context = f"error {'replacing' if old else 'creating'} instanceGroup: "
    raise_all(context, list(validation.group_problems(group)))
    _stamp(group, old)
    store.save(group)


def _stamp(new: Manifest, old: Manifest | None) -> None:
    metadata = new.document["metadata"]
    if not metadata.get("creationTimestamp"):
        metadata["creationTimestamp"] = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    if old and old.document["spec"] != new.document["spec"]:
        metadata["generation"] = dig(old.document, "metadata.generation", 0) + 1
