"""Credentials, partitions, AMIs, charts and the rig's own lifecycle."""

import dataclasses
import http.client
import json
import os
import subprocess
import urllib.request
from urllib.parse import urlsplit

import pytest
import yaml

from rigs.aws import existing
from rigs.aws.charts import PINS
from rigs.aws.environment import OTHER_ACCOUNT
from rigs.aws.handle import Rig
from tests.rig.support import AL2023, BOTTLEROCKET, WORKER, Cluster, parameter, refused, unique


def test_callers_are_known_by_their_keys(rig):
    def arn(identity):
        return rig.client("sts", identity).get_caller_identity()["Arn"]

    assert arn(rig.deployer) == "arn:aws:iam::123456789012:user/deployer"
    session = rig.create_role("with-path", "/teams/")
    assert arn(session) == "arn:aws:sts::123456789012:assumed-role/with-path/test"
    assert rig.calls("sts", "GetCallerIdentity")[-1]["caller"] == arn(session)
    with refused("invalid", "InvalidClientTokenId"):
        arn(dataclasses.replace(rig.deployer, access_key="AKIAUNKNOWN"))
    with refused("invalid", "InvalidClientTokenId"):
        arn(dataclasses.replace(session, session_token=None))
    with refused("signature", "SignatureDoesNotMatch"):
        arn(dataclasses.replace(rig.deployer, secret_key="wrong"))


def test_another_account_sees_nothing_of_this_one(rig, cluster):
    outsider = rig.create_user("outsider", OTHER_ACCOUNT)
    role = rig.create_role("insiders-only")
    existing.create_bucket(rig, "private-state")
    assert rig.client("sts", outsider).get_caller_identity()["Account"] == OTHER_ACCOUNT
    with refused("No cluster", "ResourceNotFoundException"):
        rig.client("eks", outsider).describe_cluster(name=cluster.name)
    with refused("not authorized", "AccessDenied"):
        rig.client("sts", outsider).assume_role(RoleArn=role.arn, RoleSessionName="test")
    with refused("HeadBucket", "403"):
        rig.client("s3", outsider).head_bucket(Bucket="private-state")


@pytest.mark.parametrize(
    ("region", "partition"), [("cn-north-1", "aws-cn"), ("us-gov-west-1", "aws-us-gov")]
)
def test_a_partition_has_its_own_credentials_and_policies(rig, region, partition):
    with refused("invalid", "InvalidClientTokenId"):
        rig.client("sts", region=region).get_caller_identity()
    iam = rig.client("iam", rig.create_user("local", region=region), region)
    assert iam.get_policy(PolicyArn=f"arn:{partition}:iam::aws:policy/{WORKER}")["Policy"]
    with refused("not found", "NoSuchEntity"):
        iam.get_policy(PolicyArn=f"arn:aws:iam::aws:policy/{WORKER}")


def test_a_subnet_takes_a_zone_id_of_its_own_region(rig):
    ec2 = rig.client("ec2", region="ap-northeast-1")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.0.0/24", AvailabilityZoneId="apne1-az4")
    assert subnet["Subnet"]["AvailabilityZone"] == "ap-northeast-1a"
    assert not subnet["Subnet"]["MapPublicIpOnLaunch"]
    with refused("use1-az1", "InvalidParameterValue"):
        ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.1.0/24", AvailabilityZoneId="use1-az1")


def test_ami_parameters_change_only_when_an_ami_is_published(rig):
    names = [f"{AL2023}/image_id", f"{AL2023}/release_version"]
    names += [f"{BOTTLEROCKET}/image_id", f"{BOTTLEROCKET}/image_version"]
    before = [parameter(rig, name) for name in names]
    assert [parameter(rig, name) for name in names] == before
    rig.publish_images()
    assert not set(before) & {parameter(rig, name) for name in names}
    assert rig.client("ec2").describe_images(ImageIds=[before[0]])["Images"]
    with refused("not found", "ParameterNotFound"):
        parameter(rig, f"{AL2023.replace('-2023', '-2')}/image_id")


def test_the_chart_repository_has_the_pinned_and_the_published_versions(rig):
    rig.publish_chart("external-dns", "99.0.0")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{rig.chart_repository}/index.yaml") as response:
        entries = yaml.safe_load(response)["entries"]
    served = {(name, entry["version"]) for name in entries for entry in entries[name]}
    pins = json.loads(PINS.read_text())
    pins["karpenter-crd"] = pins["karpenter"]
    assert served == {("external-dns", "99.0.0"), *((n, pin["version"]) for n, pin in pins.items())}


def test_the_proxy_forwards_nothing(rig):
    connection = http.client.HTTPConnection(urlsplit(rig.url).netloc)
    connection.set_tunnel("127.0.0.1", urlsplit(rig.url).port)
    with pytest.raises(OSError, match="403"):
        connection.connect()
    assert rig.events("request-blocked")


def test_the_inventory_shows_what_was_added(rig, network):
    before = rig.inventory()
    name = unique("left-over")
    existing.create_bucket(rig, name)
    rig.client("ec2").create_tags(Resources=[network.vpc], Tags=[{"Key": name, "Value": ""}])
    # A new region brings a default VPC, and an encrypted volume brings AWS's default key.
    ec2 = rig.client("ec2", region="eu-west-3")
    volume = ec2.create_volume(AvailabilityZone="eu-west-3a", Size=1, Encrypted=True)
    ec2.delete_volume(VolumeId=volume["VolumeId"])
    assert rig.inventory() - before == {f"bucket {name}", f"tag {network.vpc} {name}"}


@pytest.mark.slow
def test_a_cluster_in_china_gets_nodes_and_stops_with_the_rig(tmp_path):
    with Rig(tmp_path, "cn-northwest-1") as rig:
        cluster = Cluster(rig, existing.create_network(rig, ["cn-northwest-1a", "cn-northwest-1b"]))
        assert cluster.node_group()["status"] == "ACTIVE"
        shown = subprocess.check_output(
            ["sh", "-c", ". ./env.sh && echo $AWS_ENDPOINT_URL ${AWS_PROFILE-unset}"],
            cwd=tmp_path,
            env={**os.environ, "AWS_PROFILE": "production"},
            text=True,
        )
        assert shown.split() == [rig.url, "unset"]
    assert "refused" in cluster.kubectl.attempt("get", "nodes").stderr


def test_a_call_that_is_retried_creates_nothing_twice(rig):
    def as_one_call(request, **_):
        request.headers["amz-sdk-invocation-id"] = "one call"

    retrying = rig.client("ec2")
    retrying.meta.events.register("before-send", as_one_call)
    created = [
        client.create_vpc(CidrBlock="10.77.0.0/16")["Vpc"]["VpcId"]
        for client in (retrying, retrying, rig.client("ec2"))
    ]
    assert created[0] == created[1] != created[2]


def test_a_region_launches_only_the_types_that_it_offers(rig):
    region = "eu-south-2"
    ec2, scaling = (rig.client(service, region=region) for service in ("ec2", "autoscaling"))
    image = rig.client("ssm", region=region).get_parameter(Name=f"{AL2023}/image_id")
    subnet = ec2.describe_subnets()["Subnets"][0]["SubnetId"]

    def launch(kind):
        data = {"ImageId": image["Parameter"]["Value"], "InstanceType": kind}
        ec2.create_launch_template(LaunchTemplateName=kind, LaunchTemplateData=data)
        scaling.create_auto_scaling_group(
            AutoScalingGroupName=kind,
            LaunchTemplate={"LaunchTemplateName": kind, "Version": "1"},
            MinSize=1,
            MaxSize=1,
            VPCZoneIdentifier=subnet,
        )

    launch("m5.large")
    with refused("not offered in eu-south-2", "ValidationError"):
        launch("m6i.large")


def test_only_a_root_volume_may_leave_its_size_to_the_ami(rig):
    ec2, image = rig.client("ec2"), rig.register_image("al2023", "x86_64", "1.35")

    def launch(device):
        disks = [{"DeviceName": device, "Ebs": {"Encrypted": True}}]
        return ec2.run_instances(ImageId=image, MinCount=1, MaxCount=1, BlockDeviceMappings=disks)

    [instance] = launch("/dev/xvda")["Instances"]
    ec2.terminate_instances(InstanceIds=[instance["InstanceId"]])
    with refused("size or snapshotId", "MissingParameter"):
        launch("/dev/xvdb")
