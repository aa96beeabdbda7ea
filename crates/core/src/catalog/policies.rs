//! AWS managed policies, reduced to the actions that a cluster cannot work without.

pub const ADMINISTRATIVE: [&str; 3] = ["AdministratorAccess", "IAMFullAccess", "PowerUserAccess"];

const PULL: &str = "ecr:BatchGetImage ecr:GetAuthorizationToken ecr:GetDownloadUrlForLayer";

/// Each lists only the actions that `requirements::essentials` asks for, or a pattern.
const KNOWN: [(&str, &str); 23] = [
    ("AdministratorAccess", "*"),
    (
        "AmazonEBSCSIDriverPolicy",
        "ec2:AttachVolume ec2:CreateSnapshot ec2:CreateTags ec2:DescribeAvailabilityZones ec2:DescribeInstanceTypes \
         ec2:DescribeInstances ec2:DescribeVolumes",
    ),
    ("AmazonEC2ContainerRegistryFullAccess", "ecr:*"),
    ("AmazonEC2ContainerRegistryPowerUser", PULL),
    ("AmazonEC2ContainerRegistryPullOnly", PULL),
    ("AmazonEC2ContainerRegistryReadOnly", PULL),
    ("AmazonEC2FullAccess", "autoscaling:* ec2:* elasticloadbalancing:*"),
    ("AmazonEC2ReadOnlyAccess", "autoscaling:Describe* ec2:Describe* elasticloadbalancing:Describe*"),
    ("AmazonEFSCSIDriverPolicy", "ec2:DescribeAvailabilityZones"),
    ("AmazonEKSBlockStoragePolicy", "ec2:AttachVolume ec2:CreateSnapshot ec2:CreateTags"),
    (
        "AmazonEKSClusterPolicy",
        "ec2:AttachVolume ec2:CreateTags ec2:DescribeAvailabilityZones ec2:DescribeDhcpOptions ec2:DescribeInstances \
         ec2:DescribeNetworkInterfaces ec2:DescribeVolumes ec2:DescribeVpcs",
    ),
    (
        "AmazonEKSComputePolicy",
        "ec2:CreateFleet ec2:CreateLaunchTemplate ec2:CreateTags ec2:RunInstances iam:PassRole",
    ),
    ("AmazonEKSFargatePodExecutionRolePolicy", PULL),
    ("AmazonEKSLoadBalancingPolicy", "ec2:CreateTags elasticloadbalancing:CreateRule"),
    (
        "AmazonEKSNetworkingPolicy",
        "ec2:AssignIpv6Addresses ec2:AssignPrivateIpAddresses ec2:AttachNetworkInterface ec2:CreateNetworkInterface \
         ec2:CreateTags",
    ),
    (
        "AmazonEKSServicePolicy",
        "ec2:CreateNetworkInterface ec2:CreateTags ec2:DescribeInstances ec2:DescribeNetworkInterfaces ec2:DescribeVpcs",
    ),
    (
        "AmazonEKSVPCResourceController",
        "ec2:AssignPrivateIpAddresses ec2:AttachNetworkInterface ec2:CreateNetworkInterface",
    ),
    ("AmazonEKSWorkerNodeMinimalPolicy", "eks-auth:AssumeRoleForPodIdentity"),
    (
        "AmazonEKSWorkerNodePolicy",
        "ec2:DescribeInstanceTypes ec2:DescribeInstances ec2:DescribeVolumes ec2:DescribeVpcs eks:DescribeCluster \
         eks-auth:AssumeRoleForPodIdentity",
    ),
    (
        "AmazonEKS_CNI_Policy",
        "ec2:AssignPrivateIpAddresses ec2:AttachNetworkInterface ec2:CreateNetworkInterface ec2:CreateTags \
         ec2:DescribeInstanceTypes ec2:DescribeInstances ec2:DescribeNetworkInterfaces",
    ),
    ("AmazonS3FullAccess", "s3:*"),
    ("CloudWatchAgentServerPolicy", "ec2:DescribeVolumes"),
    ("PowerUserAccess", "autoscaling:* ec2:* ecr:* eks:* eks-auth:* elasticloadbalancing:* s3:*"),
];

/// A policy that is named for one of these services alone grants nothing on EC2, ECR or EKS that matters here.
const OTHER_SERVICES: [&str; 11] = [
    "CloudWatch",
    "DynamoDB",
    "Kinesis",
    "Prometheus",
    "Route53",
    "S3",
    "SES",
    "SNS",
    "SQS",
    "SSMManaged",
    "XRay",
];

/// `None` for a policy that the catalog does not know.
pub fn actions(policy: &str) -> Option<impl Iterator<Item = &'static str>> {
    let actions = match KNOWN.iter().find(|(name, _)| *name == policy) {
        Some((_, actions)) => actions,
        None if OTHER_SERVICES.iter().any(|service| policy.contains(service)) => "",
        None => return None,
    };
    Some(actions.split_whitespace())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_essential_action_is_in_the_policy_that_is_recommended_for_it() {
        for essential in
            crate::requirements::essentials::ALL.iter().filter(|essential| !essential.policy.is_empty())
        {
            let listed: Vec<&str> = actions(essential.policy).unwrap().collect();
            assert!(essential.actions.iter().all(|action| listed.contains(action)), "{}", essential.policy);
        }
    }

    #[test]
    fn an_unknown_policy_differs_from_one_that_grants_nothing_essential() {
        assert!(actions("OurOwnPolicy").is_none());
        assert_eq!(actions("AmazonSQSFullAccess").unwrap().count(), 0);
    }
}

#[cfg(test)]
mod comparison {

    use serde_json::Value;

    use super::*;
    use crate::catalog::testing::shared;
    use crate::requirements::essentials::ALL;

    #[test]
    #[ignore = "needs ../shared"]
    fn the_table_agrees_with_the_policies_themselves() {
        let text = shared("iam/aws-managed-policies.json");
        let policies: serde_json::Map<String, Value> = serde_json::from_str(&text).unwrap();
        assert!(policies.len() > 10);
        for (name, policy) in policies {
            for action in ALL.iter().flat_map(|essential| essential.actions) {
                let is_listed = actions(&name).unwrap().any(|listed| listed == *action);
                assert_eq!(
                    is_listed,
                    policy.to_string().contains(&format!("\"{action}\"")),
                    "{name}: {action}"
                );
            }
        }
    }
}
