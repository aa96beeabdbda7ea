//! Namespaces and RBAC bindings. On AWS, these bind the groups that aws-iam-authenticator maps people to.

use std::collections::BTreeSet;

use super::ignore_changes;
use crate::cluster::names;
use crate::hcl::{Block, Expr, code};
use crate::platform::aws::{MASTERS, Member};
use crate::spec::Level;

pub fn namespace_address(name: &str) -> String {
    format!("kubernetes_namespace_v1.{}", names::identifier(name))
}

pub(crate) fn namespaces(names: BTreeSet<&str>) -> impl Iterator<Item = Block> {
    names.into_iter().map(|name| {
        let ignored = ["metadata[0].annotations", "metadata[0].labels"];
        Block::resource("kubernetes_namespace_v1", &names::identifier(name))
            .nest(Block::new("metadata").set("name", name))
            .nest(ignore_changes(&ignored, "The users of the namespace manage these."))
    })
}

/// `created` are the namespaces that this root module creates.
pub(crate) fn bindings(members: &[Member], created: &BTreeSet<&str>) -> Vec<Block> {
    let grants: BTreeSet<_> = members.iter().flat_map(grants).collect();
    grants
        .into_iter()
        .map(|(level, scope)| binding(level, scope, [("Group", group(level, scope))], created))
        .collect()
}

/// The groups that a member is mapped to.
pub(crate) fn groups(member: &Member) -> BTreeSet<String> {
    let admin = member.levels.get(&Level::Admin).filter(|scope| scope.is_empty()).map(|_| MASTERS.to_owned());
    let bound = grants(member).into_iter().map(|(level, scope)| group(level, scope));
    admin.into_iter().chain(bound).chain(member.groups.iter().cloned()).collect()
}

/// The bindings that a member needs, as a level and a namespace. A cluster's admin needs none.
fn grants(member: &Member) -> Vec<(Level, Option<&str>)> {
    let mut grants = Vec::new();
    for (&level, scope) in &member.levels {
        if scope.is_empty() && level != Level::Admin {
            grants.push((level, None));
        }
        // Only an access entry can grant a pattern.
        grants.extend(
            scope.iter().filter(|name| !name.ends_with('*')).map(|name| (level, Some(name.as_str()))),
        );
    }
    grants
}

fn group(level: Level, scope: Option<&str>) -> String {
    scope.map_or_else(|| format!("terrakeel:{level}"), |namespace| format!("terrakeel:{level}:{namespace}"))
}

/// Each subject is a kind and a name.
pub(crate) fn binding(
    level: Level,
    scope: Option<&str>,
    subjects: impl IntoIterator<Item = (&'static str, String)>,
    created: &BTreeSet<&str>,
) -> Block {
    let role =
        if level == Level::Admin && scope.is_none() { "cluster-admin".to_owned() } else { level.to_string() };
    let rbac_object = |block: &str, kind: &str, name: String| {
        Block::new(block).set("api_group", "rbac.authorization.k8s.io").set("kind", kind).set("name", name)
    };
    let kind =
        if scope.is_some() { "kubernetes_role_binding_v1" } else { "kubernetes_cluster_role_binding_v1" };
    let metadata = Block::new("metadata")
        .set("name", group(level, None))
        .set_some("namespace", scope.map(|name| namespace(created, name)));
    Block::resource(kind, &names::identifier(&format!("{level} {}", scope.unwrap_or_default())))
        .nest(metadata)
        .nest(rbac_object("role_ref", "ClusterRole", role))
        .nest_all(subjects.into_iter().map(|(kind, name)| rbac_object("subject", kind, name)))
}

/// Refers to the namespace's resource if there is one, so that Terraform creates the namespace first.
pub(crate) fn namespace(created: &BTreeSet<&str>, name: &str) -> Expr {
    if created.contains(name) {
        code(format!("{}.metadata[0].name", namespace_address(name)))
    } else {
        name.into()
    }
}
