//! The AWS Load Balancer Controller.

use super::{Chart, Definition, PermissionSet, Release, Tagging, infra_output};
use crate::hcl::Object;
use crate::platform::aws::Base;
use crate::requirements::Grant;
use crate::spec::{Permission, Reference, Settings};

pub const ADDON: Definition = Definition {
    name: "aws-load-balancer-controller",
    package: "aws-load-balancer-controller",
    purpose: "Creates load balancers for Services and Ingresses",
    chart: Some(Chart { repository: "https://aws.github.io/eks-charts", version: "3.5.0", values }),
    service_account: Some("kube-system/aws-load-balancer-controller"),
    permissions: Some(PermissionSet {
        name: Some(Permission::LoadBalancerController),
        grants,
        endpoints: Some(("elasticloadbalancing", "The controller creates load balancers")),
        ..PermissionSet::new("load balancer controller", "Ingresses and Services get no current address")
    }),
    port: Some(9443),
    toleration_paths: &["tolerations"],
    tagging: Some(Tagging { path: DEFAULT_TAGS, accepts: accepts_tag }),
    kops_block: Some("awsLoadBalancerController"),
    replicas: 2,
    ..Definition::HELM
};

/// The value with the tags that the controller keeps on all of its resources, old and new.
pub const DEFAULT_TAGS: &str = "defaultTags";
const ELB: &str = "elasticloadbalancing";
const NEW_WITH_TAG: &str = "aws:RequestTag/elbv2.k8s.aws/cluster";
const TAGGED: &str = "aws:ResourceTag/elbv2.k8s.aws/cluster";

/// The chart writes the tags into YAML without quotes, and the controller refuses the keys that it tracks or ignores.
fn accepts_tag(key: &str, value: &str, values: &Settings) -> bool {
    let ignored = values.get("externalManagedTags").and_then(|keys| keys.as_array());
    let is_own = ["elbv2.k8s.aws/", "ingress.k8s.aws/", "service.k8s.aws/", "gateway.k8s.aws."]
        .iter()
        .any(|start| key.starts_with(start));
    !is_own
        && !format!("{key}={value} ").contains(": ")
        && !ignored.is_some_and(|keys| keys.contains(&key.into()))
}

fn values(release: &Release) -> Object {
    let cluster = release.cluster;
    let values = Object::new()
        .set("clusterName", &cluster.name)
        .set("region", &cluster.region)
        .set("vpcId", infra_output("vpc_id"))
        .set("serviceAccount", release.service_account.clone());
    if !cluster.network.is_isolated {
        return values;
    }
    let unreachable = ["enableShield", "enableWaf", "enableWafv2"].into_iter();
    unreachable.fold(values.note("An isolated VPC cannot reach these services."), |values, name| {
        values.set(name, false)
    })
}

/// The controller tags what it creates with the cluster's name, so changes are limited to that tag wherever
/// the resource is sure to have it.
fn grants(cluster: &Base, _: &[Reference]) -> Vec<Grant> {
    let name = &cluster.name;
    let arns = |service: &str, kinds: &[&str]| -> Vec<String> {
        kinds.iter().map(|kind| format!("arn:{}:{service}:*:*:{kind}/*", cluster.partition())).collect()
    };
    let groups = || arns("ec2", &["security-group"]);
    let network = "DescribeAccountAttributes DescribeAddresses DescribeAvailabilityZones DescribeCoipPools \
                   DescribeInstances DescribeInternetGateways DescribeIpamPools DescribeNetworkInterfaces \
                   DescribeRouteTables DescribeSecurityGroups DescribeSubnets DescribeTags \
                   DescribeVpcPeeringConnections DescribeVpcs GetCoipPoolUsage GetSecurityGroupsForVpc";
    let changes = "AddTags DeleteLoadBalancer DeleteTargetGroup ModifyCapacityReservation ModifyIpPools \
                   ModifyListenerAttributes ModifyLoadBalancerAttributes ModifyTargetGroup \
                   ModifyTargetGroupAttributes RemoveTags SetIpAddressType SetSecurityGroups SetSubnets";
    let routing = "AddListenerCertificates CreateListener CreateRule DeleteListener DeleteRule ModifyListener \
                   ModifyRule RemoveListenerCertificates SetRulePriorities";
    let web_acls = "AssociateWebACL DisassociateWebACL GetWebACL GetWebACLForResource";
    vec![
        Grant::new("Finds subnets, nodes and its own resources", "ec2", network).and(ELB, "Describe*"),
        Grant::new(
            "Finds listeners' certificates and user pools",
            "acm",
            "DescribeCertificate ListCertificates",
        )
        .and("iam", "GetServerCertificate ListServerCertificates")
        .and("cognito-idp", "DescribeUserPoolClient"),
        Grant::new("Creates ELB's service-linked role on first use", "iam", "CreateServiceLinkedRole")
            .when("iam:AWSServiceName", "elasticloadbalancing.amazonaws.com"),
        Grant::new("Creates load balancers and target groups", ELB, "CreateLoadBalancer CreateTargetGroup")
            .when(NEW_WITH_TAG, name),
        Grant::new("Tags a load balancer on creation", ELB, "AddTags")
            .when("elasticloadbalancing:CreateAction", "CreateLoadBalancer"),
        Grant::new("Tags a target group on creation", ELB, "AddTags")
            .when("elasticloadbalancing:CreateAction", "CreateTargetGroup"),
        Grant::new("Changes and deletes its own resources", ELB, changes).when(TAGGED, name),
        Grant::new("Syncs listeners and their rules with Ingresses", ELB, routing),
        Grant::new("Tags listeners and their rules", ELB, "AddTags RemoveTags")
            .on(arns(ELB, &["listener", "listener-rule"])),
        Grant::new(
            "Registers pods, also in your groups that a TargetGroupBinding names",
            ELB,
            "DeregisterTargets RegisterTargets",
        )
        .on(arns(ELB, &["targetgroup"])),
        Grant::new(
            "Creates security groups for load balancers, and allows them to reach the nodes",
            "ec2",
            "AuthorizeSecurityGroupIngress CreateSecurityGroup RevokeSecurityGroupIngress",
        ),
        Grant::new("Tags a security group on creation", "ec2", "CreateTags")
            .on(groups())
            .when("ec2:CreateAction", "CreateSecurityGroup")
            .when(NEW_WITH_TAG, name),
        Grant::new("Retags and deletes its own groups", "ec2", "CreateTags DeleteSecurityGroup DeleteTags")
            .on(groups())
            .when(TAGGED, name),
        Grant::new("Attaches WAF and Shield where an annotation asks for them", "wafv2", web_acls)
            .and("waf-regional", web_acls)
            .and(ELB, "SetWebAcl")
            .and("shield", "CreateProtection DeleteProtection DescribeProtection GetSubscriptionState"),
    ]
}
