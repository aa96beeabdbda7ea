//! The Amazon VPC CNI plugin.

use serde_json::Value as Json;

use super::{Definition, Delivery, Install, PermissionSet};
use crate::platform::aws::Base;
use crate::requirements::Grant;
use crate::requirements::essentials::CNI;
use crate::spec::{Permission, Reference, Settings};

pub const ADDON: Definition = Definition {
    name: "vpc-cni",
    package: "vpc-cni",
    purpose: "Gives pods addresses in the VPC; no node is Ready without it",
    delivery: Delivery::BeforeNodes,
    install: Install::When(|compute| !compute.has_only_fargate_or_auto_mode),
    required_because: |compute| {
        (compute.has_pools && !compute.is_adopted).then_some("no node becomes Ready without vpc-cni")
    },
    service_account: Some("kube-system/aws-node"),
    permissions: Some(PermissionSet {
        name: Some(Permission::VpcCni),
        managed_policy: Some((CNI.policy, "The CNI attaches interfaces and assigns pod addresses")),
        on_ipv6: Some(&IPV6_PERMISSIONS),
        ..PermissionSet::new(CNI.purpose.component, CNI.purpose.without)
    }),
    is_daemon_set: true,
    default_values: |values, _| quote_values(values),
    pods_per_node: 1,
    ..Definition::DEFAULT
};

/// EKS's schema takes only strings there, and refuses a number or a boolean once the cluster exists.
fn quote_values(values: &mut Settings) {
    let quote = |value: &mut Json| {
        if value.is_boolean() || value.is_number() {
            *value = value.to_string().into();
        }
    };
    for (name, value) in values {
        let (entries, exception) = match name.as_str() {
            "env" => (value.as_object_mut(), ""),
            "init" => (value.get_mut("env").and_then(Json::as_object_mut), ""),
            "nodeAgent" => (value.as_object_mut(), "enabled"),
            "enableNetworkPolicy" | "enableWindowsIpam" | "enableWindowsPrefixDelegation" => {
                quote(value);
                continue;
            }
            _ => continue,
        };
        entries
            .into_iter()
            .flatten()
            .filter(|(key, _)| *key != exception)
            .for_each(|(_, value)| quote(value));
    }
}

/// AWS has a managed policy for IPv4 only.
const IPV6_PERMISSIONS: PermissionSet =
    PermissionSet { grants: ipv6_grants, ..PermissionSet::new(CNI.purpose.component, CNI.purpose.without) };

fn ipv6_grants(cluster: &Base, _: &[Reference]) -> Vec<Grant> {
    let actions = "AssignIpv6Addresses DescribeInstances DescribeInstanceTypes DescribeNetworkInterfaces \
                   DescribeSubnets DescribeTags";
    vec![
        Grant::new("The CNI gives each node a prefix for its pods", "ec2", actions),
        Grant::new("The CNI tags the interfaces that it manages", "ec2", "CreateTags")
            .on([format!("arn:{}:ec2:*:*:network-interface/*", cluster.partition())]),
    ]
}
