//! Access entries for people, and Pod Identity associations for pods.

use super::references::cluster_resource;
use crate::cluster::{Pins, names};
use crate::hcl::{Block, Expr, code, list};
use crate::platform::aws::access::{Scope, widen};
use crate::platform::aws::render::iam;
use crate::platform::aws::{Arn, Member};
use crate::platform::eks::requirements::HYBRID_NODES;
use crate::platform::eks::{Cluster, HybridNodes, Sticky};
use crate::render::output;
use crate::requirements::PodRole;
use crate::spec::{Identity, Level, Reference};

pub fn entry_address(member: &Member) -> String {
    format!("aws_eks_access_entry.{}", member.resource_name)
}

pub(super) fn blocks(cluster: &Cluster, pins: &Pins) -> Vec<Block> {
    let members = cluster.members.iter().filter(|_| cluster.control_plane.authentication.uses_entries());
    members.flat_map(|member| std::iter::once(entry(member, pins)).chain(policies(cluster, member))).collect()
}

pub(super) fn node_entry(resource_name: &str, role_arn: Expr) -> Block {
    cluster_resource("aws_eks_access_entry", resource_name)
        .set("principal_arn", role_arn)
        .set("type", "EC2_LINUX")
}

fn entry(member: &Member, pins: &Pins) -> Block {
    if member.is_node {
        return node_entry(&member.resource_name, (&member.principal).into());
    }
    let username = match &member.username {
        Some(username) => Some(username.into()),
        None if pins.was_set(Sticky::Username(member)) => Some(default_username(&member.principal)),
        None => None,
    };
    // The groups are written even when there are none, so that removing the last one takes effect.
    cluster_resource("aws_eks_access_entry", &member.resource_name)
        .set("principal_arn", &member.principal)
        .set_some("user_name", username)
        .set("kubernetes_groups", list(&member.groups))
}

/// What EKS assigns: a user's ARN, or that of a role's session.
fn default_username(principal: &Reference) -> Expr {
    match Arn::of(principal) {
        Some(arn) if arn.kind() == "role" => {
            let Arn { partition, account, .. } = arn;
            format!("arn:{partition}:sts::{account}:assumed-role/{}/{{{{SessionName}}}}", arn.name()).into()
        }
        Some(_) => principal.into(),
        None => {
            let (role, session) =
                ("/:iam::([0-9]+):role/(.*/)?(.*)/", ":sts::$1:assumed-role/$3/{{SessionName}}");
            code(format!("replace({principal}, \"{role}\", \"{session}\")"))
        }
    }
}

fn policies(cluster: &Cluster, member: &Member) -> Vec<Block> {
    let mut grants = member.policies.clone();
    let mut strongest = None;
    for (level, scope) in &member.levels {
        let policy = match level {
            Level::Admin if scope.is_empty() => "AmazonEKSClusterAdminPolicy",
            Level::Admin => "AmazonEKSAdminPolicy",
            Level::Edit => "AmazonEKSEditPolicy",
            Level::View => "AmazonEKSViewPolicy",
        };
        strongest.get_or_insert(policy);
        widen(&mut grants, policy.to_owned(), scope.clone());
    }
    let associate = |resource_name: &str, policy: &str, scope: Scope| {
        let principal = code(format!("{}.principal_arn", entry_address(member)));
        association(cluster, resource_name, principal, policy, &Vec::from_iter(scope))
    };
    let first =
        strongest.and_then(|policy| Some(associate(&member.resource_name, policy, grants.remove(policy)?)));
    // When the strongest role changes, a policy moves between the first association and another. The dependency makes
    // Terraform remove it from the one before it adds it to the other.
    let after = strongest.map(|_| format!("aws_eks_access_policy_association.{}", member.resource_name));
    let others = grants.into_iter().map(|(policy, scope)| {
        let resource_name = names::identifier(&format!("{} {policy}", member.resource_name));
        associate(&resource_name, &policy, scope).depends_on(after.clone())
    });
    first.into_iter().chain(others).collect()
}

/// With no `namespaces`, the policy applies to the whole cluster.
pub(super) fn association(
    cluster: &Cluster,
    resource_name: &str,
    principal: Expr,
    policy: &str,
    namespaces: &[String],
) -> Block {
    let everywhere = namespaces.is_empty();
    let scope = Block::new("access_scope")
        .set("type", if everywhere { "cluster" } else { "namespace" })
        .set_some("namespaces", (!everywhere).then(|| list(namespaces)));
    cluster_resource("aws_eks_access_policy_association", resource_name)
        .set("principal_arn", principal)
        .set("policy_arn", format!("arn:{}:eks::aws:cluster-access-policy/{policy}", cluster.partition()))
        .nest(scope)
}

/// Most EKS add-ons have their association inside their own resource, and so have none here.
pub(super) fn pod_identities(cluster: &Cluster) -> impl Iterator<Item = Block> {
    let of_addons =
        cluster.addons.iter().filter(|it| it.has_own_association).filter_map(|it| it.role.as_ref());
    let roles = of_addons.chain(cluster.service_accounts.iter().map(|account| &account.role));
    roles.filter(|role| role.identity == Identity::PodIdentity).map(|role: &PodRole| {
        cluster_resource("aws_eks_pod_identity_association", &role.resource_name)
            .set("namespace", &role.namespace)
            .set("service_account", &role.service_account)
            .set("role_arn", iam::pod_role_arn(role))
            .set_some("target_role_arn", role.target.as_ref())
            .set_some("disable_session_tags", role.session_tags.map(|wanted| !wanted))
    })
}

pub(super) fn hybrid_nodes(nodes: &HybridNodes) -> [Block; 2] {
    let role = iam::role_arn(nodes.role.as_ref(), HYBRID_NODES);
    let entry = cluster_resource("aws_eks_access_entry", HYBRID_NODES).set("principal_arn", role.clone());
    [
        entry.set("type", "HYBRID_LINUX"),
        output("hybrid_node_role_arn", "The role that hybrid nodes join with", role),
    ]
}
