//! Follows a plan's references to resources whose IDs are known only after apply.
//!
//! A plan lists what an expression refers to, but not what it does with it, and leaves out locals and
//! `dynamic` blocks. So a target is certain only if nothing else could have made the value unknown, or if the
//! expression refers to nothing that could be a condition.

mod configuration;
pub mod eks_module;
mod source;

use std::cell::RefCell;
use std::collections::HashMap;

use serde_json::Value;

use self::configuration::{Configuration, Scope};
use crate::audit::address::{self, Segment};
use crate::audit::{
    Answer, Document, Link, ROLE, ROUTE_TABLE, Resource, SECURITY_GROUP, SUBNET, TEMPLATE, Target,
    TargetKind, VPC,
};

/// Far deeper than modules nest. It stops the trace in a file with circular references.
const MAX_DEPTH: usize = 32;

pub struct Tracer<'d> {
    pub document: &'d Document,
    pub config: Configuration<'d>,
    /// A cache for `anything_in_scope`.
    in_scope: RefCell<HashMap<(String, TargetKind), Link<'d>>>,
}

impl<'d> Tracer<'d> {
    pub fn new(document: &'d Document) -> Self {
        Self { document, config: Configuration::new(document), in_scope: RefCell::default() }
    }

    /// What an attribute points to. It may be a string or a list.
    pub fn follow(&self, resource: &'d Resource, path: &str, kind: TargetKind) -> Link<'d> {
        self.attribute(resource, path, kind, 0)
    }

    /// Follows one of several alternative attributes, preferring a known value, and then a configured one.
    pub fn follow_first(&self, resource: &'d Resource, paths: &[&str], kind: TargetKind) -> Link<'d> {
        let known = paths.iter().find(|path| !resource.texts(path).is_empty());
        let configured = paths.iter().find(|path| self.is_configured_unknown(resource, path));
        let computed = paths.iter().find(|path| resource.is_unknown(path));
        match known.or(configured).or(computed) {
            Some(path) => self.follow(resource, path, kind),
            None => Link::default(),
        }
    }

    /// Like `follow_first`, but empty if the provider computes every one of the attributes.
    pub fn follow_set(&self, resource: &'d Resource, paths: &[&str], kind: TargetKind) -> Link<'d> {
        if paths.iter().any(|path| self.is_set(resource, path)) {
            self.follow_first(resource, paths, kind)
        } else {
            Link::default()
        }
    }

    /// Whether a string or a list of strings has a value that the provider did not compute.
    pub fn is_set(&self, resource: &Resource, path: &str) -> bool {
        !resource.texts(path).is_empty() || self.is_configured_unknown(resource, path)
    }

    /// A Boolean attribute. `default` is its value if it is left out.
    pub fn flag(&self, resource: &Resource, path: &str, default: bool) -> Answer {
        if self.is_configured_unknown(resource, path) {
            return Answer::Unknown;
        }
        resource.get(path).as_bool().unwrap_or(default).into()
    }

    pub fn vpcs(&self, subnets: &Link<'d>) -> Link<'d> {
        subnets.flat_map(|subnet| self.follow(subnet, "vpc_id", VPC))
    }

    /// The resource of type `kind`, such as `aws_default_route_table`, that manages a default of the VPC.
    pub fn adopted_default(&self, vpc: &'d Resource, kind: &str) -> Option<&'d Resource> {
        let id = format!("{}_id", kind.trim_start_matches("aws_"));
        self.document.all(kind).find(|default| {
            let vpcs = self.follow_first(default, &["vpc_id", &id], VPC);
            vpcs.contains(&Target::Resource(vpc)) != Answer::No
                || default.text(&id).is_some_and(|own| Some(own) == vpc.text(&id))
        })
    }

    /// The VPC's default route table or default security group. The VPC stands for one that no resource manages.
    pub fn default_of(&self, vpc: &'d Resource, kind: TargetKind) -> &'d Resource {
        let kind = if kind == ROUTE_TABLE { "aws_default_route_table" } else { "aws_default_security_group" };
        self.adopted_default(vpc, kind).unwrap_or(vpc)
    }

    /// Whether the attribute is unknown because of its expression, and not because the provider computes it.
    pub fn is_configured_unknown(&self, resource: &Resource, path: &str) -> bool {
        resource.is_unknown(path) && self.config.sets(resource, path)
    }

    /// The target with this ID, ARN or name.
    pub fn look_up(&self, identifier: &str, kind: TargetKind) -> Target<'d> {
        // Google's APIs accept a name, a path or a URL for the same resource.
        let name = match identifier.rsplit_once('/') {
            Some((_, name)) if kind.id_prefix == "projects/" => name,
            _ => identifier,
        };
        let found = [identifier, name].iter().find_map(|text| self.document.identified_by(text, kind.types));
        match found.or_else(|| self.identified_indirectly(identifier, kind)) {
            Some(resource) => Target::Resource(resource),
            None => Target::External(name.to_owned()),
        }
    }

    /// Finds a VPC's defaults by their IDs, and a new IAM resource by an ARN that was built from its name.
    fn identified_indirectly(&self, identifier: &str, kind: TargetKind) -> Option<&'d Resource> {
        if let Some(attribute) = default_attribute(kind) {
            let vpc = self.document.all("aws_vpc").find(|vpc| vpc.text(attribute) == Some(identifier))?;
            return Some(self.default_of(vpc, kind));
        }
        if !identifier.starts_with("arn:") || identifier.contains(":iam::aws:") {
            return None;
        }
        let (_, name) = identifier.rsplit_once('/')?;
        self.document.identified_by(name, kind.types).filter(|resource| resource.is_unknown("arn"))
    }

    fn attribute(&self, resource: &'d Resource, path: &str, kind: TargetKind, depth: usize) -> Link<'d> {
        let mut link: Link = resource.texts(path).iter().map(|id| Link::to(self.look_up(id, kind))).collect();
        if resource.is_unknown(path) {
            let block = self.config.block(resource);
            let scope = Scope { module: &resource.module, key: &resource.key, block, kind, depth };
            link.add(self.unknown_attribute(resource, path, scope));
        }
        link
    }

    fn unknown_attribute(&self, resource: &Resource, path: &str, scope: Scope) -> Link<'d> {
        let (expressions, is_ambiguous) = self.config.expressions(resource, path);
        let mut link = if expressions.is_empty() { self.dynamic_block(scope) } else { Link::default() };
        for expression in &expressions {
            let mut references = address::references(expression);
            if eks_module::is_built_in_rule(&self.config, resource) {
                references.retain(|reference| !reference.starts_with("each."));
            }
            link.add(self.references(scope, &references).uncertain_if(is_ambiguous));
        }

        // Only a resource that is not created yet can have made the value unknown.
        let is_new = |target: &Target| target.resource().is_some_and(|resource| resource.is_unknown("id"));
        let is_list = path.ends_with('s') || path.ends_with("identifier");
        if !is_list || is_ambiguous || expressions.is_empty() {
            link.targets.retain(|target, _| is_new(target));
        }
        let mut new: Vec<_> = link.targets.iter_mut().filter(|(target, _)| is_new(target)).collect();
        match &mut new[..] {
            [] => link.has_untraced = true,
            [(_, only)] if !link.has_untraced => **only = Answer::Yes,
            _ => return link.uncertain_if(!is_list),
        }
        link
    }

    /// In terraform-aws-eks, a node group uses the launch template of its own module, if there is one.
    fn dynamic_block(&self, scope: Scope) -> Link<'d> {
        if scope.kind == TEMPLATE && eks_module::is_node_group(&self.config, scope.module) {
            let template = self.references(scope, &["aws_launch_template.this"]);
            if !template.is_empty() {
                return template;
            }
        }
        // Of its cluster's blocks, only that of Auto Mode takes a role.
        if scope.kind == ROLE && eks_module::is_main(&self.config, scope.module) {
            let role = self.references(scope, &["aws_iam_role.eks_auto"]);
            if !role.is_empty() {
                return role;
            }
        }
        self.anything_in_scope(scope)
    }

    fn expression(&self, scope: Scope, expression: &Value) -> Link<'d> {
        match expression.get("constant_value") {
            Some(constant) => self.constant(constant, scope.kind),
            None => self.references(scope, &address::references(expression)),
        }
    }

    fn references(&self, scope: Scope, references: &[&str]) -> Link<'d> {
        if scope.depth > MAX_DEPTH {
            return Link::untraced();
        }
        let scope = Scope { depth: scope.depth + 1, ..scope };
        let is_indexed = references.iter().any(|text| *text == "count.index" || text.starts_with("each."));
        let in_eks_main = eks_module::is_main(&self.config, scope.module);
        let in_eks_module = in_eks_main || eks_module::is_node_group(&self.config, scope.module);
        if in_eks_main && references == eks_module::CLUSTER_SUBNETS {
            let mut links = references.iter().map(|reference| self.references(scope, &[reference]));
            return links.find(|link| !link.is_empty()).unwrap_or_default();
        }
        let (mut link, mut has_condition) = (Link::default(), false);
        for reference in references {
            let segments = address::segments(reference);
            let [first, second, rest @ ..] = &segments[..] else {
                link.has_untraced = true;
                continue;
            };
            let found = match (first.name, rest) {
                ("count" | "path" | "terraform", _) => continue,
                ("each", []) if second.name == "key" => continue,
                ("each", _) => self.each_value(scope, rest),
                ("local", _) => {
                    let trace = |references: &[&str]| self.references(scope, references);
                    match eks_module::local(self.document, &self.config, scope, second.name, trace) {
                        Some(known) => known,
                        None if in_eks_module && references.len() > 1 => continue,
                        None => self.anything_in_scope(scope),
                    }
                }
                ("var", _) => {
                    self.variable(scope, second.name).uncertain_if(second.key.is_some() || !rest.is_empty())
                }
                ("module", _) => self.output(scope, second, rest),
                ("data", [name, rest @ ..]) => {
                    self.resource(scope, &format!("data.{}", second.name), name, rest, is_indexed)
                }
                (kind, _) => self.resource(scope, kind, second, rest, is_indexed),
            };
            has_condition |= if found.is_empty() {
                // It may be a condition. Those of terraform-aws-eks only choose between an ID and null.
                !in_eks_module && !self.is_empty_list_variable(scope, &segments)
            } else {
                // A node group's own subnets override the cluster's.
                in_eks_main && scope.kind == SUBNET && first.name == "each"
            };
            link.add(found);
        }
        link.uncertain_if(has_condition)
    }

    fn constant(&self, value: &Value, kind: TargetKind) -> Link<'d> {
        match value {
            Value::String(text) if !kind.id_prefix.is_empty() && text.starts_with(kind.id_prefix) => {
                Link::to(self.look_up(text, kind))
            }
            Value::Array(items) => items.iter().map(|item| self.constant(item, kind)).collect(),
            Value::Object(entries) => entries.values().map(|item| self.constant(item, kind)).collect(),
            _ => Link::default(),
        }
    }

    fn variable(&self, scope: Scope, name: &str) -> Link<'d> {
        let Some((parent, call, key)) = address::parent(scope.module) else {
            return self.constant(&self.document.variables[name]["value"], scope.kind);
        };
        let block = &self.config.module(parent)["module_calls"][call];
        let Some(expression) = block["expressions"].get(name) else {
            return self.constant(&block["module"]["variables"][name]["default"], scope.kind);
        };
        let caller = Scope { module: parent, key: &key, block, ..scope };
        match eks_module::attaches_cluster_group(&self.config, caller, name) {
            None => self.expression(caller, expression),
            Some(Answer::No) => Link::default(),
            Some(attaches) => self
                .references(caller, &[eks_module::CLUSTER_SECURITY_GROUP])
                .uncertain_if(attaches != Answer::Yes),
        }
    }

    /// Such a variable adds nothing to a list, and is not a condition either.
    fn is_empty_list_variable(&self, scope: Scope, segments: &[Segment]) -> bool {
        let [Segment { name: "var", .. }, variable] = segments else { return false };
        let value = self.config.constant_variable(scope.module, variable.name);
        matches!(value, Some(Value::Array(items)) if items.is_empty())
    }

    fn each_value(&self, scope: Scope, rest: &[Segment]) -> Link<'d> {
        let for_each = &scope.block["for_each_expression"];
        // The idiom `for_each = aws_subnet.private` pairs instances by their keys.
        if let [only] = &address::references(for_each)[..]
            && let [kind, name] = &address::segments(only)[..]
            && !["var", "local", "module"].contains(&kind.name)
        {
            return self.resource(scope, kind.name, name, rest, true);
        }
        let outside = Scope { key: &Value::Null, block: &Value::Null, ..scope };
        // In terraform-aws-eks, node groups come from a variable, and locals only say whether to create them.
        if scope.block.get("source").is_some() && eks_module::is_main(&self.config, scope.module) {
            let mut variables = address::references(for_each);
            variables.retain(|reference| reference.starts_with("var."));
            return self.references(outside, &variables).uncertain_if(true);
        }
        self.expression(outside, for_each).uncertain_if(true)
    }

    fn output(&self, scope: Scope, call: &Segment, rest: &[Segment]) -> Link<'d> {
        let Some(output) = rest.first() else { return self.anything_in_scope(scope) };
        let index = call.key.map_or_else(String::new, |key| format!("[{key}]"));
        let module = format!("{}.module.{}{index}", scope.module, call.name);
        let module = module.trim_start_matches('.');
        let expression = &self.config.module(module)["outputs"][output.name]["expression"];
        let in_module = Scope { module, key: &Value::Null, block: &Value::Null, ..scope };
        self.expression(in_module, expression).uncertain_if(output.key.is_some() || rest.len() > 1)
    }

    /// `is_indexed` is whether the expression uses `count.index` or `each`, and so picks one instance.
    fn resource(
        &self,
        scope: Scope,
        kind: &str,
        name: &Segment,
        rest: &[Segment],
        is_indexed: bool,
    ) -> Link<'d> {
        let block = format!("{kind}.{}", name.name);
        let with_key = |key: &Value| self.document.instance(scope.module, &block, key);
        let instances = if let Some(key) = name.key {
            Vec::from_iter(key.parse().ok().and_then(|key| with_key(&key)))
        } else if is_indexed && let Some(paired) = with_key(scope.key) {
            vec![paired]
        } else {
            self.document.instances(scope.module, &block)
        };
        let path = address::path(rest);
        let link: Link =
            instances.iter().map(|instance| self.referenced_attribute(instance, &path, scope)).collect();
        link.uncertain_if(is_indexed && instances.len() > 1)
    }

    fn referenced_attribute(&self, resource: &'d Resource, path: &str, scope: Scope) -> Link<'d> {
        if scope.kind == SECURITY_GROUP && resource.kind == "aws_eks_cluster" {
            if path.ends_with("cluster_security_group_id") {
                return Link::to_resource(resource);
            } else if !path.ends_with("security_group_ids") {
                return Link::default();
            }
        } else if scope.kind.types.contains(&resource.kind.as_str()) {
            // A data source that is read only during the apply has just the name that it looks for.
            return match resource.text("id").or(resource.text("name")) {
                Some(id) if resource.is_data => Link::to(self.look_up(id, scope.kind)),
                _ => Link::to_resource(resource),
            };
        }
        let is_default = default_attribute(scope.kind) == Some(&path.replace("main_", "default_"));
        match path {
            "" => Link::untraced(),
            _ if is_default
                && resource.kind == "aws_vpc"
                && resource.is_unknown(path)
                && !resource.is_data =>
            {
                Link::to_resource(self.default_of(resource, scope.kind))
            }
            // Inline routes share one expression, and this gateway has an argument of its own.
            "id" if resource.kind == "aws_egress_only_internet_gateway" => Link::default(),
            _ if !resource.is_unknown(path) => self.constant(resource.get(path), scope.kind),
            _ if self.config.sets(resource, path) => self.attribute(resource, path, scope.kind, scope.depth),
            _ => Link::untraced(),
        }
    }

    /// What a local or a dynamic block could point to: anything that its module creates or is passed.
    fn anything_in_scope(&self, scope: Scope) -> Link<'d> {
        let key = (scope.module.to_owned(), scope.kind);
        if let Some(cached) = self.in_scope.borrow().get(&key) {
            return cached.clone();
        }
        let created = scope.kind.types.iter().flat_map(|kind| self.document.within(scope.module, kind));
        let mut link = Link::to_some_of(created);
        for (name, _) in self.config.module(scope.module)["variables"].as_object().into_iter().flatten() {
            link.add(self.variable(scope, name).uncertain_if(true));
        }
        // Most variables hold other things, so one that cannot be traced is ignored.
        link.has_untraced = false;
        self.in_scope.borrow_mut().insert(key, link.clone());
        link
    }
}

/// The attribute of a VPC that has the ID of its default resource of this kind.
fn default_attribute(kind: TargetKind) -> Option<&'static str> {
    if kind == ROUTE_TABLE {
        Some("default_route_table_id")
    } else if kind == SECURITY_GROUP {
        Some("default_security_group_id")
    } else {
        None
    }
}
