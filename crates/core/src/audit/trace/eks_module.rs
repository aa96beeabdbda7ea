//! What plans leave out of terraform-aws-eks 18 to 21: its locals and dynamic blocks.
//!
//! The module is recognised by its variables, so a copy or a fork is recognised too.

use serde_json::Value;

use super::configuration::{Configuration, Scope};
use crate::audit::{Answer, Document, Link, ROLE, Resource, SECURITY_GROUP};

const PRIMARY_GROUP: &str = "cluster_primary_security_group_id";
/// What the module passes as `PRIMARY_GROUP` to the node groups that ask for it.
pub const CLUSTER_SECURITY_GROUP: &str = "aws_eks_cluster.this[0].vpc_config[0].cluster_security_group_id";

/// The cluster gets the first of these lists that is not empty.
pub const CLUSTER_SUBNETS: [&str; 2] = ["var.control_plane_subnet_ids", "var.subnet_ids"];

/// Whether this is the top-level module, which creates the cluster.
pub fn is_main(config: &Configuration, module: &str) -> bool {
    config.has_variable(module, "create_node_security_group")
}

pub fn is_node_group(config: &Configuration, module: &str) -> bool {
    config.has_variable(module, PRIMARY_GROUP)
}

/// What a local points to. `trace` follows references in the same scope.
pub fn local<'d>(
    document: &Document,
    config: &Configuration,
    scope: Scope,
    name: &str,
    trace: impl Fn(&[&str]) -> Link<'d>,
) -> Option<Link<'d>> {
    let coalesce = |references: &[&str]| {
        let mut links = references.iter().map(|reference| trace(&[reference]));
        links.find(|link| !link.is_empty()).unwrap_or_default()
    };
    let is_main = is_main(config, scope.module);
    Some(match name {
        "role_arn" if scope.kind == ROLE && is_main => coalesce(&["aws_iam_role.this", "var.iam_role_arn"]),
        _ if scope.kind != SECURITY_GROUP => return None,
        "security_group_id" | "cluster_security_group_id" if is_main => coalesce(&[
            "aws_security_group.cluster",
            "var.security_group_id",
            "var.cluster_security_group_id",
        ]),
        "node_security_group_id" if is_main => {
            coalesce(&["aws_security_group.node", "var.node_security_group_id"])
        }
        "security_group_ids" if is_node_group(config, scope.module) => {
            let mut groups = trace(&[&format!("var.{PRIMARY_GROUP}"), "var.vpc_security_group_ids"]);
            // For self-managed nodes, some versions create this group and never attach it.
            let is_self_managed = document.instances(scope.module, "aws_eks_node_group.this").is_empty();
            groups.add(trace(&["aws_security_group.this"]).uncertain_if(is_self_managed));
            groups
        }
        _ => return None,
    })
}

/// Whether a node group asks for the cluster security group. `None` if `argument` does not pass that group.
pub fn attaches_cluster_group(config: &Configuration, caller: Scope, argument: &str) -> Option<Answer> {
    if argument != PRIMARY_GROUP || caller.kind != SECURITY_GROUP || !is_main(config, caller.module) {
        return None;
    }
    let is_managed = caller.block["source"].as_str()?.contains("eks-managed");
    let prefix = if is_managed { "eks_managed_node_group" } else { "self_managed_node_group" };
    let flag = |settings: &Value| settings["attach_cluster_primary_security_group"].as_bool();
    let Some(node_groups) = config.constant_variable(caller.module, &format!("{prefix}s")) else {
        return Some(Answer::Unknown);
    };
    if let Some(attaches) = flag(&node_groups[caller.key.as_str().unwrap_or_default()]) {
        return Some(attaches.into());
    }
    let defaults = format!("{prefix}_defaults");
    Some(match config.constant_variable(caller.module, &defaults) {
        // Version 21 has no such variable.
        _ if !config.has_variable(caller.module, &defaults) => Answer::No,
        Some(defaults) => (flag(defaults) == Some(true)).into(),
        None => Answer::Unknown,
    })
}

/// Built-in rules connect the module's two security groups, whatever the user's additional rules refer to.
pub fn is_built_in_rule(config: &Configuration, rule: &Resource) -> bool {
    let Some(key) = rule.key.as_str() else { return false };
    let is_from_cluster = key.starts_with("ingress_cluster_")
        && ["_443", "_kubelet", "_webhook"].iter().any(|suffix| key.ends_with(suffix));
    (is_from_cluster || key == "ingress_nodes_443") && is_main(config, &rule.module)
}
