"""Creates what eks.yaml and kops.yaml expect the account to hold already."""

import base64
import json

from rigs.aws import existing
from tests.sweep.placeholders import CHARTS, MIRROR, RELEASES, SECRET

ZONES = ["eu-west-1a", "eu-west-1b"]
NODE_POLICIES = ["AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly"]
#: By name: the service that assumes it, and its policies.
ROLES = {
    "own-cluster": ("eks", ["AmazonEKSClusterPolicy"]),
    "own-managed": ("ec2", NODE_POLICIES),
    "own-nodes": ("ec2", NODE_POLICIES),
    "own-control-plane": ("ec2", []),
    "own-auto": ("ec2", ["AmazonEKSWorkerNodeMinimalPolicy", NODE_POLICIES[1]]),
    "own-hybrid": ("ssm", [NODE_POLICIES[1]]),
    "own-fargate": ("eks-fargate-pods", ["AmazonEKSFargatePodExecutionRolePolicy"]),
    "own-pods": ("pods.eks", []),
    "own-capability": ("capabilities.eks", []),
}
IMAGE = "ami-0a000000000000001"
KEY = "arn:aws:kms:eu-west-1:123456789012:key/1234abcd-12ab-44cd-96ef-1234567890ab"
TARGET_GROUP = (
    "arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/shop/0123456789abcdef"
)


def prepare(rig, os):
    """Returns the real value of each placeholder. `os` is that of the custom AMI."""
    _create_identities(rig)
    _create_stores(rig)
    for chart, version in RELEASES:
        rig.publish_chart(chart, version)
    rig.client("ec2").create_key_pair(KeyName="operations")
    key = rig.client("kms").create_key()["KeyMetadata"]
    rig.client("kms").create_alias(AliasName="alias/nodes", TargetKeyId=key["KeyId"])
    rig.client("route53").create_hosted_zone(Name="example.com", CallerReference="sweep")
    return _create_network(rig) | {
        KEY: key["Arn"],
        IMAGE: rig.register_image(os, "x86_64", "1.35"),
        CHARTS: rig.chart_repository,
        # The same repository, under another URL.
        MIRROR: f"{rig.chart_repository}/.",
    }


def _create_identities(rig):
    for name in ("developers", "support", "terraform", "tfstate"):
        rig.create_role(name)
    for name, (service, policies) in ROLES.items():
        existing.create_service_role(rig, name, service, policies)
    existing.create_policy(rig, "assets", ["s3:GetObject"])
    for name in ("boundary", "boundary-2"):
        everything = existing.create_policy(rig, name, ["*"])
    # kops's nodes need far more than those of EKS.
    for name in ("own-control-plane", "own-nodes"):
        rig.client("iam").attach_role_policy(RoleName=name, PolicyArn=everything)


def _create_stores(rig):
    existing.create_bucket(rig, "sweep-state")
    rig.client("s3", region="eu-west-2").create_bucket(
        Bucket="sweep-state-2", CreateBucketConfiguration={"LocationConstraint": "eu-west-2"}
    )
    rig.client("dynamodb", region="eu-west-2").create_table(
        TableName="sweep-locks",
        KeySchema=[{"AttributeName": "LockID", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "LockID", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )
    rig.client("secretsmanager").create_secret(Name="shop/database", SecretString=SECRET)
    rig.client("ssm").put_parameter(Name="/shop/token", Value="token", Type="SecureString")


def _create_network(rig):
    network = existing.create_network(rig, ZONES, nat=True)
    real = {"vpc-0a000000000000001": network.vpc}
    real[TARGET_GROUP] = existing.create_target_group(rig, network, "shop")
    for number, zone in enumerate(ZONES, 1):
        real[f"subnet-0a00000000000000{number}"] = network.private[zone]
        real[f"subnet-0b00000000000000{number}"] = network.public[zone]
    for number in range(1, 5):
        group = existing.create_security_group(rig, network, f"own-{number}")
        everything = {"IpProtocol": "-1", "IpRanges": [{"CidrIp": "10.0.0.0/16"}]}
        rig.client("ec2").authorize_security_group_ingress(
            GroupId=group, IpPermissions=[everything]
        )
        real[f"sg-0a00000000000000{number}"] = group
    return real


def create_launch_templates(rig, cluster, image):
    """Their user data needs the cluster's endpoint, so they come after it."""
    ec2, described = rig.client("ec2"), rig.client("eks").describe_cluster(name=cluster)["cluster"]
    settings = {
        "name": cluster,
        "apiServerEndpoint": described["endpoint"],
        "certificateAuthority": described["certificateAuthority"]["data"],
        "cidr": described["kubernetesNetworkConfig"]["serviceIpv4Cidr"],
    }
    kind = {"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig"}
    user_data = json.dumps(kind | {"spec": {"cluster": settings}}).encode()
    plain = {
        "InstanceType": "m6i.large",
        "SecurityGroupIds": [described["resourcesVpcConfig"]["clusterSecurityGroupId"]],
    }
    with_image = plain | {"ImageId": image, "UserData": base64.b64encode(user_data).decode()}
    with_profile = with_image | {"IamInstanceProfile": {"Name": "own-nodes"}}
    real = {}
    for number, data in enumerate((plain, with_image, with_profile), 1):
        named = {"LaunchTemplateName": f"own-{number}"}
        created = ec2.create_launch_template(LaunchTemplateData=data, **named)["LaunchTemplate"]
        larger = data | {"InstanceType": "m6i.xlarge"}
        ec2.create_launch_template_version(LaunchTemplateData=larger, **named)
        real[f"lt-0a00000000000000{number}"] = created["LaunchTemplateId"]
    return real
