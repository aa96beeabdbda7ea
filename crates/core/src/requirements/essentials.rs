//! The IAM actions that a cluster cannot work without. The audit checks other people's roles for them.

use super::Purpose;

pub struct Essential {
    pub purpose: Purpose,
    pub actions: &'static [&'static str],
    /// The AWS managed policy that grants the actions; empty if there is none.
    pub policy: &'static str,
}

pub const CONTROL_PLANE: Essential = Essential {
    purpose: Purpose::new("EKS", "the cluster cannot be created, and nodes are not recognised"),
    actions: &[
        "ec2:CreateTags",
        "ec2:DescribeAvailabilityZones",
        "ec2:DescribeDhcpOptions",
        "ec2:DescribeInstances",
        "ec2:DescribeNetworkInterfaces",
        "ec2:DescribeVpcs",
    ],
    policy: "AmazonEKSClusterPolicy",
};

pub const KUBELET: Essential = Essential {
    purpose: Purpose::new("kubelet", "nodes do not join"),
    actions: &["ec2:DescribeInstances", "eks:DescribeCluster"],
    policy: "AmazonEKSWorkerNodePolicy",
};

pub const IMAGES: Essential = Essential {
    purpose: Purpose::new("containerd", "the CNI and kube-proxy cannot be pulled, and no node becomes Ready"),
    actions: &["ecr:BatchGetImage", "ecr:GetAuthorizationToken", "ecr:GetDownloadUrlForLayer"],
    policy: "AmazonEC2ContainerRegistryPullOnly",
};

pub const FARGATE_IMAGES: Essential = Essential {
    policy: "AmazonEKSFargatePodExecutionRolePolicy",
    purpose: Purpose::new("Fargate", "no pod from ECR starts"),
    ..IMAGES
};

pub const CNI: Essential = Essential {
    purpose: Purpose::new("VPC CNI", "pods get no addresses, and no node becomes Ready"),
    actions: &[
        "ec2:AssignPrivateIpAddresses",
        "ec2:AttachNetworkInterface",
        "ec2:CreateNetworkInterface",
        "ec2:DescribeNetworkInterfaces",
    ],
    policy: "AmazonEKS_CNI_Policy",
};

pub const IPV6_CNI: Essential =
    Essential { actions: &["ec2:AssignIpv6Addresses", "ec2:DescribeNetworkInterfaces"], policy: "", ..CNI };

pub const AUTO_COMPUTE: Essential = Essential {
    purpose: Purpose::new("Auto Mode's compute", "no node is created"),
    actions: &["ec2:CreateFleet", "ec2:CreateLaunchTemplate", "ec2:RunInstances", "iam:PassRole"],
    policy: "AmazonEKSComputePolicy",
};

pub const AUTO_NETWORKING: Essential = Essential {
    purpose: Purpose::new("Auto Mode's networking", "pods get no addresses"),
    actions: &["ec2:AssignPrivateIpAddresses", "ec2:AttachNetworkInterface", "ec2:CreateNetworkInterface"],
    policy: "AmazonEKSNetworkingPolicy",
};

pub const AUTO_STORAGE: Essential = Essential {
    purpose: Purpose::new("Auto Mode's storage", "it cannot manage volumes"),
    actions: &["ec2:CreateSnapshot"],
    policy: "AmazonEKSBlockStoragePolicy",
};

pub const AUTO_BALANCING: Essential = Essential {
    purpose: Purpose::new("Auto Mode's load balancing", "an Ingress gets no load balancer"),
    actions: &["elasticloadbalancing:CreateRule"],
    policy: "AmazonEKSLoadBalancingPolicy",
};

pub const AUTO_POD_IDENTITY: Essential = Essential {
    purpose: Purpose::new("Pod Identity", "pods get no credentials"),
    actions: &["eks-auth:AssumeRoleForPodIdentity"],
    policy: "AmazonEKSWorkerNodeMinimalPolicy",
};

pub const KOPS_CONTROL_PLANE: Essential = Essential {
    purpose: Purpose::new("etcd-manager", "no control plane node starts"),
    actions: &["ec2:AttachVolume", "ec2:DescribeInstances", "ec2:DescribeVolumes", "s3:GetObject"],
    policy: "",
};

pub const KOPS_NODE: Essential = Essential {
    purpose: Purpose::new("nodeup", "nodes do not start"),
    actions: &["ec2:DescribeInstanceTypes"],
    policy: "",
};

#[cfg(test)]
pub const ALL: [Essential; 12] = [
    CONTROL_PLANE,
    KUBELET,
    IMAGES,
    CNI,
    IPV6_CNI,
    AUTO_COMPUTE,
    AUTO_NETWORKING,
    AUTO_STORAGE,
    AUTO_BALANCING,
    AUTO_POD_IDENTITY,
    KOPS_CONTROL_PLANE,
    KOPS_NODE,
];

/// A node joins only if aws-auth maps its role to this username and these groups.
pub const NODE_USERNAME: &str = "system:node:{{EC2PrivateDNSName}}";
pub const NODE_GROUPS: [&str; 2] = ["system:bootstrappers", "system:nodes"];
