//! The deployer's permissions on the EKS cluster and its child resources, whose ARNs include the cluster's name.

use crate::platform::aws::deployer::{Actions, PolicyBuilder, diagnose, iam};
use crate::requirements::Grant;
use crate::requirements::deployer::Resource;

const EKS: &str = "eks.amazonaws.com";
const EC2: &str = "ec2.amazonaws.com";
const PODS: &str = "pods.eks.amazonaws.com";

const ENTRIES: Actions = Actions {
    kinds: "aws_eks_access_entry aws_eks_access_policy_association",
    what: "access entries",
    reads: "DescribeAccessEntry ListAssociatedAccessPolicies",
    creation: Some(("CreateAccessEntry", "access-entry")),
    changes: "AssociateAccessPolicy DeleteAccessEntry DisassociateAccessPolicy UpdateAccessEntry",
};

const ASSOCIATIONS: Actions = Actions {
    kinds: "aws_eks_pod_identity_association",
    what: "Pod Identity associations",
    reads: "DescribePodIdentityAssociation",
    creation: Some(("CreatePodIdentityAssociation", "podidentityassociation")),
    changes: "DeletePodIdentityAssociation UpdatePodIdentityAssociation",
};

const CHILDREN: [Actions; 7] = [
    ENTRIES,
    ASSOCIATIONS,
    Actions {
        kinds: "aws_eks_node_group",
        what: "managed pools",
        reads: "DescribeNodegroup",
        creation: Some(("CreateNodegroup", "nodegroup")),
        changes: "DeleteNodegroup DescribeUpdate UpdateNodegroupConfig UpdateNodegroupVersion",
    },
    Actions {
        kinds: "aws_eks_addon",
        what: "add-ons",
        reads: "DescribeAddon",
        creation: Some(("CreateAddon", "addon")),
        changes: "DeleteAddon DescribeUpdate UpdateAddon",
    },
    Actions {
        kinds: "aws_eks_fargate_profile",
        what: "Fargate profiles",
        reads: "DescribeFargateProfile",
        creation: Some(("CreateFargateProfile", "fargateprofile")),
        changes: "DeleteFargateProfile",
    },
    Actions {
        kinds: "aws_eks_identity_provider_config",
        what: "the identity provider",
        reads: "DescribeIdentityProviderConfig",
        creation: Some(("AssociateIdentityProviderConfig", "identityproviderconfig")),
        changes: "DisassociateIdentityProviderConfig",
    },
    Actions {
        kinds: "aws_eks_capability",
        what: "capabilities",
        reads: "DescribeCapability",
        creation: Some(("CreateCapability", "capability")),
        changes: "DeleteCapability DescribeUpdate UpdateCapability",
    },
];

/// Each attribute that names a role, and the values that `iam:PassedToService` may have for it.
const PASSED: [(&str, &str, &[&str]); 9] = [
    ("aws_eks_cluster", "role_arn", &[EKS]),
    ("aws_eks_cluster", "compute_config.node_role_arn", &[EKS, EC2]),
    ("aws_eks_node_group", "node_role_arn", &[EKS, EC2]),
    ("aws_eks_addon", "service_account_role_arn", &[EKS]),
    ("aws_eks_addon", "pod_identity_association.role_arn", &[EKS, PODS]),
    ("aws_eks_pod_identity_association", "role_arn", &[EKS, PODS]),
    ("aws_eks_pod_identity_association", "target_role_arn", &[EKS, PODS]),
    ("aws_eks_fargate_profile", "pod_execution_role_arn", &[EKS, "eks-fargate-pods.amazonaws.com"]),
    ("aws_eks_capability", "role_arn", &[EKS, "capabilities.eks.amazonaws.com"]),
];

/// Each resource type that has a service-linked role, its service, and the role's name.
const LINKED: [(&str, &str, &str); 2] = [
    ("aws_eks_node_group", "eks-nodegroup", "AWSServiceRoleForAmazonEKSNodegroup"),
    ("aws_eks_fargate_profile", "eks-fargate", "AWSServiceRoleForAmazonEKSForFargate"),
];

pub fn add(policy: &mut PolicyBuilder) {
    let stack = policy.stack;
    for cluster in stack.of_type("aws_eks_cluster") {
        control_plane(policy, cluster);
    }
    for child in CHILDREN.iter().filter(|child| stack.has(child.kinds)) {
        add_child(policy, child);
    }
    if stack.of_type("aws_eks_addon").iter().any(|addon| addon.sets("pod_identity_association.role_arn")) {
        add_child(policy, &ASSOCIATIONS);
        let reason = "An add-on manages its own association";
        policy.write(on_children(
            policy,
            reason,
            "CreateAddon DeleteAddon UpdateAddon",
            "podidentityassociation",
        ));
    }
    roles(policy);
    super::tunnel::add_permissions(policy);
    diagnose::add_for_eks(policy);
    let lists = "DescribeCluster ListAccessEntries ListAddons ListNodegroups";
    policy.read(on_cluster(policy, "Checks the cluster's health, and who has access", lists));
    let insights = "DescribeUpdate ListInsights ListUpdates";
    policy.read(on_cluster(policy, "Checks an upgrade or a rollback", insights));
    policy.write(on_cluster(
        policy,
        "Checks a rollback again",
        "DescribeInsightsRefresh StartInsightsRefresh",
    ));
    // This includes the ones that the spec does not name.
    for (action, kind) in [
        ("DescribeAccessEntry", "access-entry"),
        ("DescribeAddon", "addon"),
        ("DescribeNodegroup", "nodegroup"),
        ("ListAssociatedAccessPolicies", "access-entry"),
    ] {
        policy.read(on_children(policy, "Checks the cluster's health, and who has access", action, kind));
    }
    policy.describe("Finds the add-ons' versions", "eks", "DescribeAddonVersions");
    let families = ["eks/optimized-ami", "bottlerocket"].map(|family| {
        let (partition, region) = (policy.cluster.partition(), &policy.cluster.region);
        format!("arn:{partition}:ssm:{region}::parameter/aws/service/{family}/*")
    });
    policy.read(Grant::new("Pins the AMI that a pool runs", "ssm", "GetParametersByPath").on(families));
}

fn control_plane(policy: &mut PolicyBuilder, cluster: &Resource) {
    let creation = Grant::new("Creates the cluster", "eks", "CreateCluster");
    policy.write(policy.in_region(policy.if_created_with_tag(creation)));
    let changes =
        "DeleteCluster DescribeUpdate TagResource UntagResource UpdateClusterConfig UpdateClusterVersion";
    policy.write(on_cluster(policy, "Manages the cluster", changes));
    if cluster.sets("encryption_config.resources") {
        policy.write(on_cluster(policy, "Manages the cluster", "AssociateEncryptionConfig"));
    }
    // EKS creates the entries of the creator and of Auto Mode's nodes as the caller.
    if !cluster.has_value("access_config.authentication_mode", "CONFIG_MAP") {
        add_child(policy, &ENTRIES);
    }
    iam::link(policy, "eks");
}

fn roles(policy: &mut PolicyBuilder) {
    for (kind, path, services) in PASSED {
        for user in policy.stack.of_type(kind) {
            let roles = iam::roles_at(policy, user, path);
            let check =
                Grant::new("EKS checks a role as the caller", "iam", "GetRole ListAttachedRolePolicies");
            policy.write(check.on(roles.clone()));
            policy.write(iam::pass("Passes roles to EKS", roles, services));
        }
    }
    for (kind, service, role) in LINKED {
        if policy.stack.has(kind) {
            iam::link(policy, service);
            let grant = Grant::new("EKS looks up its service-linked role as the caller", "iam", "GetRole");
            policy.write(grant.on([policy.arn("iam", &format!("role/*{role}"))]));
            policy.describe("EKS checks the subnets as the caller", "ec2", "DescribeSubnets");
        }
    }
}

/// IAM checks the action that creates a child against the cluster's ARN.
fn add_child(policy: &mut PolicyBuilder, Actions { what, reads, creation, changes, .. }: &Actions) {
    let Some((creation, kind)) = creation else { return };
    policy.read(on_children(policy, &format!("Reads {what}"), reads, kind));
    policy.write(on_cluster(policy, &format!("Creates {what}"), creation));
    let changes = on_children(policy, &format!("Manages {what}"), changes, kind);
    policy.write(changes.and("eks", "TagResource UntagResource"));
}

fn on_cluster(policy: &PolicyBuilder, reason: &str, actions: &str) -> Grant {
    Grant::new(reason, "eks", actions).on([policy.arn("eks", &format!("cluster/{}", policy.cluster.name))])
}

fn on_children(policy: &PolicyBuilder, reason: &str, actions: &str, kind: &str) -> Grant {
    Grant::new(reason, "eks", actions).on([policy.arn("eks", &format!("{kind}/{}/*", policy.cluster.name))])
}
