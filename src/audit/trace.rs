//! Following a plan's references to the resources whose ids it does not know yet.
//!
//! A plan lists what an expression refers to, but not what it does with that, and it leaves out locals and
//! `dynamic` blocks. So a target is sure only where nothing else could have made the value unknown, or where
//! it is listed with no condition beside it.

use std::cell::RefCell;
use std::collections::HashMap;

use serde_json::Value;

use super::address::{self, Step};
use super::document::{Document, Resource};
use super::eks_module;
use super::link::{GROUP, Kind, Link, Target};
use super::truth::Truth;

/// Far more than modules nest. It ends the trace in a file whose references go round in a circle.
const MOST_STEPS: usize = 32;

pub struct Tracer<'d> {
    pub document: &'d Document,
    /// What a local in each module could name.
    in_reach: RefCell<HashMap<(String, Kind), Link<'d>>>,
    blocks: RefCell<HashMap<String, HashMap<&'d str, &'d Value>>>,
}

/// Where an expression stands.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub module: &'a str,
    /// The instance key of the resource or module call, and its block in the configuration.
    pub key: &'a Value,
    pub block: &'a Value,
    pub kind: Kind,
    pub steps: usize,
}

impl<'d> Tracer<'d> {
    pub fn new(document: &'d Document) -> Self {
        Self { document, in_reach: RefCell::default(), blocks: RefCell::default() }
    }

    /// What a list or a single attribute names.
    pub fn follow(&self, resource: &'d Resource, path: &str, kind: Kind) -> Link<'d> {
        self.attribute(resource, path, kind, 0)
    }

    /// The first of these attributes that names anything.
    pub fn follow_first(&self, resource: &'d Resource, paths: &[&str], kind: Kind) -> Link<'d> {
        let is_given = |path: &&&str| !resource.texts(path).is_empty();
        let is_traceable = |path: &&&str| resource.is_unknown(path) && self.is_written(resource, path);
        let unwritten = || paths.iter().find(|path| resource.is_unknown(path));
        let path = paths.iter().find(is_given).or(paths.iter().find(is_traceable)).or_else(unwritten);
        path.map(|path| self.follow(resource, path, kind)).unwrap_or_default()
    }

    /// Whether the configuration sets it, which tells a value that is to come from one that the provider fills in.
    pub fn is_written(&self, resource: &Resource, path: &str) -> bool {
        !expressions(&self.block(resource)["expressions"], path).0.is_empty()
    }

    /// Whether the attribute's own expression mentions the other resource.
    pub fn refers_to(&self, resource: &Resource, path: &str, other: &Resource) -> bool {
        let (written, _) = expressions(&self.block(resource)["expressions"], path);
        let mut mentioned = written.into_iter().filter_map(|it| it["references"].as_array()).flatten();
        resource.module == other.module && mentioned.any(|reference| *reference == other.block())
    }

    pub fn by_handle(&self, handle: &str, kind: Kind) -> Target<'d> {
        // Google's APIs take a name, a path or a URL for the same thing.
        let last = handle.rsplit('/').next().filter(|_| kind.prefix == "projects/").unwrap_or(handle);
        let found = [handle, last].into_iter().find_map(|handle| self.document.known_as(handle, kind.types));
        found.map_or_else(|| Target::Elsewhere(last.to_owned()), Target::Here)
    }

    fn attribute(&self, resource: &'d Resource, path: &str, kind: Kind, steps: usize) -> Link<'d> {
        let mut link = Link::default();
        for handle in resource.texts(path) {
            link.add(Link::to(self.by_handle(handle, kind)), Truth::Yes);
        }
        if !resource.is_unknown(path) {
            return link;
        }
        let block = self.block(resource);
        let scope = Scope { module: &resource.module, key: &resource.key, block, kind, steps };
        let (written, is_shared) = expressions(&block["expressions"], path);
        let mut traced = if written.is_empty() {
            eks_module::dynamic_block(self, scope).unwrap_or_else(|| self.reach(scope))
        } else {
            Link::default()
        };
        for expression in &written {
            let mut references = address::references(expression);
            eks_module::narrow(self.module(scope.module), resource, &mut references);
            traced
                .add(self.references(scope, &references), if is_shared { Truth::Maybe } else { Truth::Yes });
        }
        let is_list = path.ends_with('s') || path.ends_with("identifier");
        if !is_list || is_shared || written.is_empty() {
            traced.targets.retain(|(target, _)| target.resource().is_some_and(is_pending));
        }
        let mut pending: Vec<_> =
            traced.targets.iter_mut().filter(|(it, _)| it.resource().is_some_and(is_pending)).collect();
        match &mut pending[..] {
            [] => traced.is_open_ended = true,
            [(_, only)] if !traced.is_open_ended => *only = Truth::Yes,
            several if !is_list => several.iter_mut().for_each(|(_, truth)| *truth = Truth::Maybe),
            _ => {}
        }
        link.add(traced, Truth::Yes);
        link
    }

    pub(super) fn expression(&self, scope: Scope, expression: &Value) -> Link<'d> {
        match expression.get("constant_value") {
            Some(constant) => self.constant(constant, scope.kind),
            None => self.references(scope, &address::references(expression)),
        }
    }

    pub(super) fn references(&self, scope: Scope, references: &[&str]) -> Link<'d> {
        if scope.steps > MOST_STEPS {
            return Link::unknown();
        }
        let scope = Scope { steps: scope.steps + 1, ..scope };
        let is_keyed = references.iter().any(|it| *it == "count.index" || it.starts_with("each."));
        let module = self.module(scope.module);
        let (mut link, mut has_condition) = (Link::default(), false);
        for reference in references {
            let steps = address::steps(reference);
            let found = match &steps[..] {
                [Step { name: "count" | "path" | "terraform", .. }, ..]
                | [Step { name: "each", .. }, Step { name: "key", .. }] => continue,
                [Step { name: "local", .. }, local, ..] => {
                    match eks_module::local(self, scope, module, local.name) {
                        Some(known) => known,
                        None if eks_module::is_one(module) && references.len() > 1 => continue,
                        None => self.reach(scope),
                    }
                }
                [Step { name: "each", .. }, _, rest @ ..] => self.each_value(scope, rest),
                [Step { name: "var", .. }, variable, rest @ ..] => {
                    part_of(self.variable(scope, variable.name), variable.key.is_some() || !rest.is_empty())
                }
                [Step { name: "module", .. }, call, rest @ ..] => self.output(scope, call, rest),
                [Step { name: "data", .. }, kind, name, rest @ ..] => {
                    self.resource(scope, &format!("data.{}", kind.name), name, rest, is_keyed)
                }
                [kind, name, rest @ ..] => self.resource(scope, kind.name, name, rest, is_keyed),
                _ => Link::unknown(),
            };
            has_condition |=
                found.is_empty() && !eks_module::is_one(module) && !self.is_empty_list(scope, &steps);
            has_condition |= !found.is_empty() && eks_module::overrides(module, reference, scope.kind);
            link.add(found, Truth::Yes);
        }
        part_of(link, has_condition)
    }

    fn constant(&self, value: &Value, kind: Kind) -> Link<'d> {
        let parts: Vec<&Value> = match value {
            Value::String(text) if !kind.prefix.is_empty() && text.starts_with(kind.prefix) => {
                return Link::to(self.by_handle(text, kind));
            }
            Value::Array(items) => items.iter().collect(),
            Value::Object(entries) => entries.values().collect(),
            _ => Vec::new(),
        };
        let mut link = Link::default();
        for part in parts {
            link.add(self.constant(part, kind), Truth::Yes);
        }
        link
    }

    pub(super) fn variable(&self, scope: Scope, name: &str) -> Link<'d> {
        let Some((parent, call, key)) = address::parent(scope.module) else {
            return self.constant(&self.document.variables[name]["value"], scope.kind);
        };
        let block = &self.module(parent)["module_calls"][call];
        let caller = Scope { module: parent, key: &key, block, ..scope };
        match block["expressions"].get(name) {
            Some(expression) => eks_module::argument(self, caller, name)
                .unwrap_or_else(|| self.expression(caller, expression)),
            None => self.constant(&block["module"]["variables"][name]["default"], scope.kind),
        }
    }

    /// A variable's value, if the plan has it written out.
    pub(super) fn constant_variable(&self, module: &str, name: &str) -> Option<&'d Value> {
        let Some((parent, call, _)) = address::parent(module) else {
            return self.document.variables[name].get("value");
        };
        let block = &self.module(parent)["module_calls"][call];
        match block["expressions"].get(name) {
            Some(expression) => expression.get("constant_value"),
            None => block["module"]["variables"][name].get("default"),
        }
    }

    /// Such a variable adds nothing to a list, and decides nothing either.
    fn is_empty_list(&self, scope: Scope, steps: &[Step]) -> bool {
        let [Step { name: "var", .. }, variable] = steps else { return false };
        self.constant_variable(scope.module, variable.name)
            .and_then(Value::as_array)
            .is_some_and(Vec::is_empty)
    }

    fn each_value(&self, scope: Scope, rest: &[Step]) -> Link<'d> {
        let references = address::references(&scope.block["for_each_expression"]);
        // The idiom `for_each = aws_subnet.private` pairs instances by their keys.
        if let [only] = &references[..]
            && let [kind, name] = &address::steps(only)[..]
            && !["var", "local", "module"].contains(&kind.name)
        {
            return self.resource(scope, kind.name, name, rest, true);
        }
        let whole = Scope { key: &Value::Null, block: &Value::Null, ..scope };
        part_of(self.expression(whole, &scope.block["for_each_expression"]), true)
    }

    fn output(&self, scope: Scope, call: &Step, rest: &[Step]) -> Link<'d> {
        let start = format!("{}.module.{}", scope.module, call.name);
        let start = start.trim_start_matches('.');
        let Some(output) = rest.first() else { return self.reach(scope) };
        let instance = call.key.map_or_else(|| start.to_owned(), |key| format!("{start}[{key}]"));
        let expression = &self.module(&instance)["outputs"][output.name]["expression"];
        let inside = Scope { module: &instance, key: &Value::Null, block: &Value::Null, ..scope };
        part_of(self.expression(inside, expression), output.key.is_some() || rest.len() > 1)
    }

    pub(super) fn resource(
        &self,
        scope: Scope,
        kind: &str,
        name: &Step,
        rest: &[Step],
        is_keyed: bool,
    ) -> Link<'d> {
        let mut instances: Vec<&Resource> =
            self.document.instances(scope.module, &format!("{kind}.{}", name.name)).collect();
        match name.key {
            Some(key) => {
                let key: Option<Value> = key.parse().ok();
                instances.retain(|instance| key.as_ref() == Some(&instance.key));
            }
            None if is_keyed && instances.iter().any(|instance| instance.key == *scope.key) => {
                instances.retain(|instance| instance.key == *scope.key);
            }
            None => {}
        }
        let is_one_of_many = is_keyed && instances.len() > 1;
        let mut link = Link::default();
        for instance in instances {
            link.add(self.attribute_of(instance, &address::path(rest), scope), Truth::Yes);
        }
        part_of(link, is_one_of_many)
    }

    /// What a reference to this attribute of a resource names.
    fn attribute_of(&self, resource: &'d Resource, path: &str, scope: Scope) -> Link<'d> {
        let is_cluster_as_group = scope.kind == GROUP && resource.kind == "aws_eks_cluster";
        if scope.kind.types.contains(&resource.kind.as_str())
            && (!is_cluster_as_group || path.ends_with("cluster_security_group_id"))
        {
            let handle = resource.text("id").filter(|_| resource.is_data && !is_cluster_as_group);
            return Link::to(handle.map_or(Target::Here(resource), |id| self.by_handle(id, scope.kind)));
        }
        match path {
            _ if is_cluster_as_group && !path.ends_with("security_group_ids") => Link::default(),
            "" => Link::unknown(),
            _ if !resource.is_unknown(path) => self.constant(resource.get(path), scope.kind),
            _ if self.is_written(resource, path) => self.attribute(resource, path, scope.kind, scope.steps),
            _ => Link::unknown(),
        }
    }

    /// All that an expression which the plan leaves out could name: what its module has, and what that is given.
    fn reach(&self, scope: Scope) -> Link<'d> {
        let key = (scope.module.to_owned(), scope.kind);
        if let Some(known) = self.in_reach.borrow().get(&key) {
            return known.clone();
        }
        let is_inside = |it: &&Resource| {
            scope.module.is_empty()
                || it
                    .module
                    .strip_prefix(scope.module)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let own = scope.kind.types.iter().flat_map(|kind| self.document.of_kind(kind)).filter(is_inside);
        let mut link =
            Link { targets: own.map(|it| (Target::Here(it), Truth::Maybe)).collect(), is_open_ended: false };
        let variables =
            self.module(scope.module)["variables"].as_object().into_iter().flat_map(|all| all.keys());
        for name in variables {
            // Most are of other kinds, so one that cannot be traced is no cause for doubt.
            link.add(Link { is_open_ended: false, ..self.variable(scope, name) }, Truth::Maybe);
        }
        self.in_reach.borrow_mut().insert(key, link.clone());
        link
    }

    /// The configuration of a module's instance.
    pub fn module(&self, address: &str) -> &'d Value {
        address::calls(address)
            .fold(&self.document.configuration, |module, call| &module["module_calls"][call]["module"])
    }

    fn block(&self, resource: &Resource) -> &'d Value {
        let mut modules = self.blocks.borrow_mut();
        let blocks = modules
            .entry(address::calls(&resource.module).collect::<Vec<_>>().join("."))
            .or_insert_with(|| {
                let all = self.module(&resource.module)["resources"].as_array().into_iter().flatten();
                all.filter_map(|block| Some((block["address"].as_str()?, block))).collect()
            });
        blocks.get(resource.block().as_str()).copied().unwrap_or(&Value::Null)
    }
}

fn is_pending(resource: &Resource) -> bool {
    resource.is_unknown("id")
}

/// Only some of it may be used, if `is_so`.
fn part_of(link: Link, is_so: bool) -> Link {
    let mut part = Link::default();
    part.add(link, if is_so { Truth::Maybe } else { Truth::Yes });
    part
}

/// The expressions that may set `path`, and whether they also set something else. A plan orders blocks
/// differently from its configuration, and has one expression for all of a security group's inline rules.
fn expressions<'a>(all: &'a Value, path: &str) -> (Vec<&'a Value>, bool) {
    let is_expression =
        |value: &Value| value.get("references").is_some() || value.get("constant_value").is_some();
    let (mut found, mut is_shared) = (vec![all], false);
    for step in path.split('.').filter(|step| step.parse::<usize>().is_err()) {
        if found.iter().any(|value| is_expression(value)) {
            return (found, true);
        }
        let inner = found.iter().filter_map(|value| value.get(step));
        found = inner
            .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
            .collect();
        is_shared |= found.len() > 1;
    }
    (found, is_shared)
}
