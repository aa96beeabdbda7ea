//! The IAM policy of whoever deploys to AWS.
//!
//! A resource with a name is scoped by that name. One with only an id is scoped by the provider's default tag.

mod builder;
pub(crate) mod diagnose;
pub(crate) mod iam;
pub(crate) mod machines;
pub(crate) mod network;
mod policy;
pub(crate) mod services;
pub(crate) mod state;

use std::collections::BTreeSet;

use super::{Base, creator_tags};
use crate::requirements::Grant;
use crate::requirements::deployer::{Deployer, Stack, Task};
pub(crate) use builder::{Actions, PolicyBuilder};
pub use policy::{MAX_POLICIES, Statement, documents, table};

/// `add_platform` adds the grants that only EKS or only kops needs.
pub(crate) fn permissions(
    cluster: &Base,
    stack: &Stack,
    task: Task,
    add_platform: impl FnOnce(&mut PolicyBuilder),
) -> Deployer {
    let policy = &mut PolicyBuilder { cluster, stack, task, grants: Vec::new(), creators: BTreeSet::new() };
    let mut grants = Vec::new();
    let mut give_to = |holder: Option<&String>, policy: &mut PolicyBuilder| {
        grants.extend(policy.grants.drain(..).map(|grant| (holder.cloned(), grant)));
    };
    let state_role = cluster.state.bucket.as_ref().and_then(|bucket| bucket.role.as_ref());
    let roles = cluster.assume_role.iter().chain(state_role).cloned();
    policy.read(Grant::new("Assumes the roles that the spec names", "sts", "AssumeRole").on(roles));
    give_to(None, policy);
    state::backend(policy);
    give_to(state_role, policy);

    state::buckets(policy);
    network::add(policy);
    iam::add(policy);
    machines::add(policy);
    services::add(policy);
    add_platform(policy);
    own_calls(policy);
    diagnose::add(policy);
    ec2_tags(policy);
    give_to(cluster.assume_role.as_ref(), policy);
    Deployer { grants, bindings: Vec::new() }
}

/// The calls that terrakeel itself sends. `sts:GetCallerIdentity` needs no permission.
fn own_calls(policy: &mut PolicyBuilder) {
    policy.stack.of_type("data.aws_caller_identity data.aws_region data.aws_ssm_parameter");
    let Base { region, .. } = policy.cluster;
    let public = format!("arn:{}:ssm:{region}::parameter/aws/service/*", policy.cluster.partition());
    policy.read(Grant::new("Finds the newest AMIs", "ssm", "GetParameter").on([public]));
    let groups = "DescribeAutoScalingGroups DescribeScalingActivities";
    policy.describe("Finds the pools' machines, and why one is missing", "autoscaling", groups);
    policy.describe("Finds what the cluster's controllers have created", "tag", "GetResources");
    let reads =
        "DescribeInstances DescribeNetworkInterfaces DescribeSecurityGroupRules DescribeSecurityGroups";
    policy.describe("Finds what uses the network, and rules that were added by hand", "ec2", reads);
    leftovers(policy);
}

fn leftovers(policy: &mut PolicyBuilder) {
    let reason = "Deletes what the cluster's controllers leave in the network";
    let balancing = "elasticloadbalancing";
    let changes =
        "DeleteNetworkInterface DeleteSecurityGroup RevokeSecurityGroupEgress RevokeSecurityGroupIngress";
    for (key, value) in creator_tags(&policy.cluster.name) {
        let grants = [
            Grant::new(reason, "ec2", changes).on([policy.arn("ec2", "*")]),
            Grant::new(reason, balancing, "DeleteLoadBalancer").on([policy.arn(balancing, "loadbalancer/*")]),
        ];
        for grant in grants {
            policy.write(grant.when(&format!("aws:ResourceTag/{key}"), value));
        }
    }
}

fn ec2_tags(policy: &mut PolicyBuilder) {
    let creators: Vec<&str> = policy.creators.iter().copied().collect();
    let on_creation = Grant::new("Tags resources on creation", "ec2", "CreateTags");
    policy.write(on_creation.on([policy.arn("ec2", "*")]).when_any("ec2:CreateAction", &creators));
    policy.change_own("Updates tags when `tags` changes", "CreateTags DeleteTags");
}
