//! Karpenter. Its pools and its interruption queue are rendered in `platform/eks`.

use serde_json::json;

use super::{Chart, Definition, Install, OwnField, PermissionSet, Release, infra_output};
use crate::catalog::versions::Minor;
use crate::hcl::Object;
use crate::platform::aws::Base;
use crate::requirements::Grant;
use crate::spec::Reference;

pub const ADDON: Definition = Definition {
    name: "karpenter",
    package: "karpenter",
    purpose: "Creates nodes that fit pending pods, and terminates nodes that are not needed",
    chart: Some(Chart { repository: "oci://public.ecr.aws/karpenter", version: "1.14.1", values }),
    install: Install::When(|compute| compute.has_karpenter_pools),
    required_because: |compute| compute.has_karpenter_pools.then_some("a pool needs Karpenter"),
    service_account: Some("kube-system/karpenter"),
    permissions: Some(PermissionSet {
        grants,
        endpoints: Some(("eks sqs ssm", "Karpenter finds the cluster, AMIs and interruption events")),
        ..PermissionSet::new("Karpenter", "its nodes are not created, or not removed")
    }),
    pod_labels: &[("app.kubernetes.io/name", "karpenter"), ("app.kubernetes.io/instance", "karpenter")],
    own_field: Some(OwnField::NodePolicies),
    replicas: 2,
    ..Definition::HELM
};

/// The Terraform name of the role that Karpenter's nodes share.
pub const NODE_ROLE: &str = "karpenter_nodes";
/// The releases that come with the controller's. Each is named like its chart.
pub const CRD_RELEASE: &str = "karpenter-crd";
pub const POOLS_RELEASE: &str = "karpenter-pools";

/// The oldest minor version of Karpenter 1 that works with this version of Kubernetes.
pub(crate) fn oldest_minor_version(kubernetes: Minor) -> u64 {
    match kubernetes.0 {
        37.. => 15,
        36 => 13,
        35 => 9,
        34 => 6,
        33 => 5,
        32 => 2,
        _ => 0,
    }
}

fn values(release: &Release) -> Object {
    let cluster = release.cluster;
    let settings = Object::new()
        .set("clusterName", &cluster.name)
        .set("eksControlPlane", true)
        .set("isolatedVPC", cluster.network.is_isolated)
        .set("interruptionQueue", infra_output("karpenter.queue"));
    let controller = json!({
        "env": [{ "name": "AWS_REGION", "value": cluster.region }],
        "resources": { "requests": { "cpu": "250m", "memory": "512Mi" } },
    });
    Object::new()
        .set("settings", settings)
        .set("serviceAccount", release.service_account.clone())
        .set("controller", &controller)
        .note("Each replica needs a node of its own that Karpenter did not create.")
        .set("replicas", release.initial_nodes.min(2))
        .note("CoreDNS may be waiting for one of Karpenter's nodes.")
        .set("dnsPolicy", "Default")
}

/// Terraform creates the nodes' instance profile, so the controller changes nothing in IAM.
fn grants(cluster: &Base, _: &[Reference]) -> Vec<Grant> {
    let (partition, region, name) = (cluster.partition(), &cluster.region, &cluster.name);
    let ec2 = |kinds: &str| -> Vec<String> {
        kinds.split(' ').map(|kind| format!("arn:{partition}:ec2:{region}:*:{kind}/*")).collect()
    };
    // `side` is `Request` for a resource that is being created, and `Resource` for one that exists.
    let tagged = |side: &str, reason, actions, kinds| {
        Grant::new(reason, "ec2", actions)
            .on(ec2(kinds))
            .when(&format!("aws:{side}Tag/{}", cluster.ownership_tag()), "owned")
            .when_matches("StringLike", &format!("aws:{side}Tag/karpenter.sh/nodepool"), &["*"])
    };
    let launch = "CreateFleet RunInstances";
    let create = "CreateFleet RunInstances CreateLaunchTemplate";
    let create_actions = ["CreateFleet", "CreateLaunchTemplate", "RunInstances"];
    let created = "fleet instance launch-template network-interface spot-instances-request volume";
    let name_tags = ["Name", "eks:eks-cluster-name", "karpenter.sh/nodeclaim"];
    let delete = "DeleteLaunchTemplate TerminateInstances";
    let images = ["image", "snapshot"].map(|kind| format!("arn:{partition}:ec2:{region}::{kind}/*"));
    let describe = "DescribeCapacityReservations DescribeImages DescribeInstances DescribeInstanceStatus \
                    DescribeInstanceTypeOfferings DescribeInstanceTypes DescribeLaunchTemplates \
                    DescribePlacementGroups DescribeSecurityGroups DescribeSpotPriceHistory DescribeSubnets";
    vec![
        Grant::new("Finds instance types, subnets and security groups", "ec2", describe)
            .when("aws:RequestedRegion", region),
        Grant::new("Compares prices, and looks for instance profiles", "pricing", "GetProducts")
            .and("iam", "GetInstanceProfile ListInstanceProfiles"),
        Grant::new("Finds AWS's AMIs", "ssm", "GetParameter")
            .on([format!("arn:{partition}:ssm:{region}::parameter/aws/service/*")]),
        Grant::new("Reads the cluster's endpoint and CA", "eks", "DescribeCluster")
            .on([format!("arn:{partition}:eks:{region}:*:cluster/{name}")]),
        Grant::new("Launches instances from AMIs into the VPC", "ec2", launch)
            .on(images.into_iter().chain(ec2("capacity-reservation placement-group security-group subnet"))),
        tagged("Resource", "Launches from its own templates", launch, "launch-template"),
        tagged("Request", "Creates resources only with the cluster's tag", create, created),
        tagged("Request", "Tags resources on creation", "CreateTags", created)
            .when_any("ec2:CreateAction", &create_actions),
        tagged("Resource", "Names its instances once they have joined", "CreateTags", "instance")
            .when_matches("ForAllValues:StringEquals", "aws:TagKeys", &name_tags),
        tagged("Resource", "Deletes its own resources", delete, "instance launch-template"),
        Grant::new("Gives nodes their role", "iam", "PassRole")
            .on_own(&format!("aws_iam_role.{NODE_ROLE}.arn")),
        Grant::new("Creates EC2 Spot's service-linked role on first use", "iam", "CreateServiceLinkedRole")
            .when("iam:AWSServiceName", "spot.amazonaws.com"),
        Grant::new("Receives interruption events", "sqs", "DeleteMessage GetQueueUrl ReceiveMessage")
            .on_own("aws_sqs_queue.karpenter.arn"),
    ]
}
