//! Fixes for resources inside terraform-aws-eks and terraform-aws-vpc. Nobody can edit a module from the registry,
//! so these set its arguments. Each function returns `None` for a resource that is elsewhere.

use serde_json::Value;

use crate::audit::trace::eks_module;
use crate::audit::{Fix, Resource, Tracer, address};
use crate::hcl::{Expr, Object};

/// The calls of terraform-aws-eks that it makes for each entry of an argument, which has their name in the plural.
const NODE_GROUP_CALLS: [&str; 3] = ["eks_managed_node_group", "self_managed_node_group", "fargate_profile"];

/// Sets arguments. They have their names of terraform-aws-eks 21. `note` is a comment, or empty.
pub fn set(tracer: &Tracer, resource: &Resource, note: &str, arguments: &[(&str, Expr)]) -> Option<Fix> {
    write(tracer, resource, note, arguments, Fix::set)
}

/// Adds an entry to an argument that is a map.
pub fn merge(
    tracer: &Tracer,
    resource: &Resource,
    note: &str,
    argument: &str,
    entry: (&str, Expr),
) -> Option<Fix> {
    let map = Object::new().set(entry.0, entry.1);
    write(tracer, resource, note, &[(argument, map.into())], Fix::merge_body)
}

/// The argument of terraform-aws-eks that takes more policies for this role, or for the role of this attachment.
pub fn additional_policies(resource: &Resource) -> &'static str {
    if resource.name.starts_with("eks_auto") {
        "node_iam_role_additional_policies"
    } else {
        "iam_role_additional_policies"
    }
}

pub fn is_eks(tracer: &Tracer, module: &str) -> bool {
    eks_module::is_main(&tracer.config, module) || looks_like(tracer, module, "aws_eks_cluster.this")
}

pub fn is_vpc(tracer: &Tracer, module: &str) -> bool {
    ["create_igw", "enable_nat_gateway"].iter().all(|name| tracer.config.has_variable(module, name))
        || looks_like(tracer, module, "aws_vpc.this")
}

/// The submodule `vpc-endpoints` of terraform-aws-vpc.
fn is_endpoints(tracer: &Tracer, resource: &Resource) -> bool {
    resource.block() == "aws_vpc_endpoint.this"
        && resource.key.is_string()
        && !resource.module.is_empty()
        && (!tracer.document.is_plan || tracer.config.has_variable(&resource.module, "endpoints"))
}

/// A state has no configuration, so there an address such as `module.eks.aws_eks_cluster.this[0]` must do.
fn looks_like(tracer: &Tracer, module: &str, block: &str) -> bool {
    !tracer.document.is_plan
        && !module.is_empty()
        && tracer.document.instance(module, block, &0.into()).is_some()
}

fn write(
    tracer: &Tracer,
    resource: &Resource,
    note: &str,
    arguments: &[(&str, Expr)],
    action: fn(&str, &str) -> Fix,
) -> Option<Fix> {
    let module = resource.module.as_str();
    let comment = if note.is_empty() { String::new() } else { format!("# {note}\n") };
    if let Some((parent, call, Value::String(key))) = address::parent(module)
        && NODE_GROUP_CALLS.contains(&call)
        && is_eks(tracer, parent)
    {
        let settings: Object = arguments.iter().cloned().collect();
        let groups = Expr::from(Object::new().set(&key, settings));
        return Some(Fix::merge_body(parent, &format!("{comment}{call}s = {groups}")));
    }
    let is_known = is_eks(tracer, module)
        || is_vpc(tracer, module)
        || is_endpoints(tracer, resource)
        || eks_module::is_node_group(&tracer.config, module);
    if !is_known {
        return None;
    }
    let mut lines = Vec::new();
    for (name, value) in arguments {
        lines.push(format!("{} = {value}", name_in(tracer, module, name)?));
    }
    Some(action(module, &format!("{comment}{}", lines.join("\n"))))
}

/// Before version 21, many arguments began with `cluster_`. A state does not show the version.
fn name_in(tracer: &Tracer, module: &str, name: &str) -> Option<String> {
    let older = format!("cluster_{}", name.trim_start_matches("kubernetes_"));
    [name.to_owned(), older]
        .into_iter()
        .find(|name| !tracer.document.is_plan || tracer.config.has_variable(module, name))
}
