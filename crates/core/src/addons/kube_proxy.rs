//! kube-proxy.

use super::{Definition, Delivery, Install};

pub const ADDON: Definition = Definition {
    name: "kube-proxy",
    package: "kube-proxy",
    purpose: "Routes Service addresses to pods",
    delivery: Delivery::BeforeNodes,
    install: Install::When(|compute| !compute.has_only_fargate_or_auto_mode),
    pods_per_node: 1,
    ..Definition::DEFAULT
};
