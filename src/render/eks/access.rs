//! Access entries for people, and Pod Identity associations for pods.

use super::cluster_attribute;
use crate::catalog::addons::Delivery;
use crate::cluster::aws::Member;
use crate::cluster::eks::{Cluster, PodRole};
use crate::hcl::{Block, code, list};
use crate::render::aws::iam;
use crate::spec::{Identity, Level};

pub fn entry_address(member: &Member) -> String {
    format!("aws_eks_access_entry.{}", member.stem)
}

pub(super) fn blocks(cluster: &Cluster) -> Vec<Block> {
    let members =
        if cluster.control_plane.authentication.uses_entries() { &cluster.members[..] } else { &[] };
    members.iter().flat_map(|member| [Some(entry(member)), policy(cluster, member)]).flatten().collect()
}

fn entry(member: &Member) -> Block {
    // The groups are written even when there are none, so that removing the last one takes effect.
    Block::resource("aws_eks_access_entry", &member.stem)
        .set("cluster_name", cluster_attribute("name"))
        .set("principal_arn", &member.principal)
        .set_some("user_name", member.username.as_ref())
        .set("kubernetes_groups", list(&member.groups))
}

fn policy(cluster: &Cluster, member: &Member) -> Option<Block> {
    let everywhere = member.namespaces.is_empty();
    let policy = match member.level? {
        Level::Admin if everywhere => "ClusterAdmin",
        Level::Admin => "Admin",
        Level::Edit => "Edit",
        Level::View => "View",
    };
    let scope = Block::new("access_scope")
        .set("type", if everywhere { "cluster" } else { "namespace" })
        .set_some("namespaces", (!everywhere).then(|| list(&member.namespaces)));
    let association = Block::resource("aws_eks_access_policy_association", &member.stem)
        .set("cluster_name", cluster_attribute("name"))
        .set("principal_arn", code(format!("{}.principal_arn", entry_address(member))))
        .set(
            "policy_arn",
            format!("arn:{}:eks::aws:cluster-access-policy/AmazonEKS{policy}Policy", cluster.partition()),
        );
    Some(association.nest(scope))
}

/// An EKS add-on holds its own association, so it has none here.
pub(super) fn pod_identities(cluster: &Cluster) -> impl Iterator<Item = Block> {
    let releases = cluster.addons.iter().filter(|addon| addon.delivery == Delivery::Helm);
    let roles = releases
        .filter_map(|addon| addon.role.as_ref())
        .chain(cluster.service_accounts.iter().map(|account| &account.role));
    roles.filter(|role| role.identity == Identity::PodIdentity).map(|role: &PodRole| {
        Block::resource("aws_eks_pod_identity_association", &role.stem)
            .set("cluster_name", cluster_attribute("name"))
            .set("namespace", &role.namespace)
            .set("service_account", &role.service_account)
            .set("role_arn", iam::role_arn(role.existing.as_ref(), &role.stem))
    })
}
