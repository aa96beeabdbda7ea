//! The EKS Pod Identity agent.

use super::{Definition, Delivery, Install};

pub const ADDON: Definition = Definition {
    name: "pod-identity-agent",
    alias: Some("eks-pod-identity-agent"),
    package: "eks-pod-identity-agent",
    purpose: "Gives pods the credentials of their IAM roles",
    delivery: Delivery::BeforeNodes,
    install: Install::When(|compute| !compute.has_only_fargate_or_auto_mode),
    pods_per_node: 1,
    ..Definition::DEFAULT
};
