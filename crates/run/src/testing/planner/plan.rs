//! Comparing a module with its state.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use hcl_edit::expr::Expression;
use indexmap::IndexMap;
use serde_json::{Map, Value, json};
use terrakeel_clients::terraform::Action;

use super::backend::{self, Backend, State};
use super::expression::{Bindings, Scope};
use super::functions::text;
use super::module::Module;
use super::providers;
use crate::testing::cloud::{Cloud, SECRET};

/// One instance of a resource.
#[derive(Clone)]
pub struct Planned {
    pub action: Action,
    pub before: Value,
    /// It may hold unknown values.
    pub after: Value,
    pub replace_paths: Vec<String>,
    /// Its `each`, if the resource has `for_each`.
    pub bindings: Bindings,
    pub create_before_destroy: bool,
    pub depth: usize,
    dependencies: BTreeSet<String>,
}

/// Evaluates a module. While it plans, a reference to a resource plans that one first.
pub struct Walk<'a> {
    module: &'a Module,
    variables: &'a BTreeMap<String, String>,
    state: &'a State,
    cloud: &'a Cloud,
    /// Otherwise a reference to a resource that has not been planned reads the state.
    is_planning: Cell<bool>,
    /// By address, each after those that it depends on.
    planned: RefCell<IndexMap<String, Planned>>,
    /// What a reference to each planned resource gives.
    values: RefCell<BTreeMap<String, Value>>,
    /// The resources that the expressions of the present one have referred to.
    references: RefCell<BTreeSet<String>>,
}

impl Scope for Walk<'_> {
    fn resolve(&self, name: &str) -> Value {
        if name == "path.module" {
            return self.module.directory.to_str().into();
        }
        let block = self.module.blocks.get(name).unwrap_or_else(|| panic!("{name} is not declared"));
        match name.split('.').collect::<Vec<_>>()[..] {
            ["var", variable] if variable.starts_with("secret_") => SECRET.into(),
            ["var", variable] => match self.variables.get(&format!("TF_VAR_{variable}")) {
                Some(value) => value.as_str().into(),
                None => self.attribute(name, "default").unwrap(),
            },
            ["local" | "output", _] => self.attribute(name, "value").unwrap(),
            ["data", "terraform_remote_state", _] => {
                let settings = self.attribute(name, "config").unwrap();
                json!({"outputs": Backend::new(&settings, text(&settings["path"]).into()).load(self.cloud).outputs})
            }
            ["data", kind, _] => {
                let read = |bindings: Bindings| providers::read(kind, self.body(&block.body, &bindings));
                let nth = |index| read([("count".to_owned(), json!({"index": index}))].into_iter().collect());
                match self.attribute(name, "count") {
                    Some(count) => (0..count.as_u64().unwrap()).map(nth).collect(),
                    None => self.for_each(name, |_, bindings| read(bindings)),
                }
            }
            _ => self.resource(name),
        }
    }
}

impl<'a> Walk<'a> {
    pub fn new(
        module: &'a Module,
        variables: &'a BTreeMap<String, String>,
        state: &'a State,
        cloud: &'a Cloud,
    ) -> Self {
        let (is_planning, planned, values, references) = Default::default();
        Self { module, variables, state, cloud, is_planning, planned, values, references }
    }

    /// Plans the `targets` and what they depend on or, with none, everything.
    pub fn plan(&self, targets: &[String]) -> IndexMap<String, Planned> {
        let is_targeted = |address: &str| targets.is_empty() || targets.iter().any(|it| it == address);
        let holds_target = |resource: &&str| {
            is_targeted(resource) || targets.iter().any(|it| it.starts_with(&format!("{resource}[")))
        };
        self.is_planning.set(true);
        self.module.names_of("resource").filter(holds_target).for_each(|name| drop(self.resource(name)));
        self.is_planning.set(false);

        let mut all = self.planned.take();
        // Terraform passes `create_before_destroy` on to everything that such a resource depends on.
        let mut inherited = BTreeSet::new();
        for (address, planned) in all.iter_mut().rev() {
            planned.create_before_destroy |= inherited.contains(address.split('[').next().unwrap());
            if planned.create_before_destroy {
                inherited.extend(planned.dependencies.iter().cloned());
            }
        }
        for (address, old) in &self.state.instances {
            if !all.contains_key(address) && is_targeted(address) {
                let mut forgotten =
                    self.module.names_of("removed").map(|it| self.module.address_in(it, "from"));
                let deletion = Planned {
                    action: if forgotten.any(|it| it == *address) { Action::Forget } else { Action::Delete },
                    before: old.attributes.clone(),
                    after: Value::Null,
                    replace_paths: Vec::new(),
                    bindings: Bindings::new(),
                    create_before_destroy: old.create_before_destroy,
                    depth: old.depth,
                    dependencies: BTreeSet::new(),
                };
                all.insert(address.clone(), deletion);
            }
        }
        all
    }

    /// An output keeps its old value unless every resource that it refers to is in `planned`.
    pub fn outputs(&self, planned: &IndexMap<String, Planned>, is_targeted: bool) -> BTreeMap<String, Value> {
        let mut outputs = BTreeMap::new();
        for name in self.module.names_of("output") {
            self.references.take();
            let (value, short) = (self.resolve(name), name.trim_start_matches("output."));
            let is_planned =
                |resource: &String| planned.keys().any(|it| it.split('[').next() == Some(resource));
            if !is_targeted || self.references.take().iter().all(is_planned) {
                outputs.insert(short.to_owned(), value);
            } else if let Some(old) = self.state.outputs.get(short) {
                outputs.insert(short.to_owned(), old.clone());
            }
        }
        outputs
    }

    pub fn provider(&self, kind: &str) -> Value {
        match kind.split('_').next() {
            Some(name @ ("aws" | "google")) => {
                self.body(&self.module.blocks[&format!("provider.{name}")].body, &Bindings::new())
            }
            _ => Value::Null,
        }
    }

    /// What the provider is asked for. `before` gives the attributes of `ignore_changes`, unless it is null.
    pub fn config(&self, address: &str, bindings: &Bindings, before: &Value) -> Value {
        let (kind, name) = backend::parts(address);
        let resource = format!("{kind}.{name}");
        let mut config = self.body(&self.module.blocks[&resource].body, bindings);
        let ignored = self.lifecycle(&resource, "ignore_changes").and_then(Expression::as_array);
        for path in ignored.into_iter().flatten() {
            let pointer = format!("/{}", path.to_string().trim().replace(['.', '['], "/").replace(']', ""));
            if let (Some(value), Some(old)) = (config.pointer_mut(&pointer), before.pointer(&pointer)) {
                *value = old.clone();
            }
        }
        providers::with_defaults(kind, config, &self.provider(kind))
    }

    fn attribute(&self, block: &str, name: &str) -> Option<Value> {
        Some(self.evaluate(&self.module.blocks[block].body.get_attribute(name)?.value, &Bindings::new()))
    }

    fn lifecycle(&self, resource: &str, name: &str) -> Option<&'a Expression> {
        let lifecycle = self.module.blocks[resource].body.get_blocks("lifecycle").next()?;
        Some(&lifecycle.body.get_attribute(name)?.value)
    }

    /// The value of a block's only instance, or an object of its instances.
    fn for_each(&self, block: &str, instance: impl Fn(Option<&str>, Bindings) -> Value) -> Value {
        let entries: Map<String, Value> = match self.attribute(block, "for_each") {
            None => return instance(None, Bindings::new()),
            Some(Value::Object(entries)) => entries,
            Some(Value::Array(keys)) => keys.into_iter().map(|key| (text(&key), key)).collect(),
            Some(other) => panic!("the `for_each` of {block} is {other}"),
        };
        let each = |key: &str, value: &Value| [("each".to_owned(), json!({"key": key, "value": value}))];
        entries
            .iter()
            .map(|(key, value)| (key, instance(Some(key), each(key, value).into_iter().collect())))
            .collect()
    }

    fn resource(&self, name: &str) -> Value {
        self.references.borrow_mut().insert(name.to_owned());
        if let Some(value) = self.values.borrow().get(name) {
            return value.clone();
        }
        if !self.is_planning.get() {
            return self.for_each(name, |key, _| {
                match self.state.instances.get(&backend::address(name, key)) {
                    Some(instance) => instance.attributes.clone(),
                    None => super::unknown::UNKNOWN.into(),
                }
            });
        }
        let outer = self.references.take();
        self.attribute(name, "depends_on");
        let value = self.for_each(name, |key, bindings| self.instance(name, key, bindings));
        self.values.borrow_mut().insert(name.to_owned(), value.clone());
        self.references.replace(outer);
        value
    }

    fn instance(&self, resource: &str, key: Option<&str>, bindings: Bindings) -> Value {
        let (address, kind) = (backend::address(resource, key), backend::parts(resource).0);
        let before = self.state.instances.get(&address).map_or(Value::Null, |it| it.attributes.clone());
        let create = || {
            providers::created(
                kind,
                &self.config(&address, &bindings, &Value::Null),
                &self.provider(kind),
                None,
            )
        };
        let mut replace_paths = Vec::new();
        let (action, after) = if before.is_null() {
            (Action::Create, create())
        } else {
            let after = providers::updated(kind, &before, &self.config(&address, &bindings, &before), true);
            replace_paths = providers::replace_paths(kind, &before, &after);
            match (replace_paths.is_empty(), after == before) {
                (false, _) => (Action::Replace, create()),
                (true, false) => (Action::Update, after),
                (true, true) => (Action::Keep, after),
            }
        };
        let dependencies = self.references.borrow().clone();
        let mut all = self.planned.borrow_mut();
        let is_dependency = |address: &String| dependencies.contains(address.split('[').next().unwrap());
        let depth = all.iter().filter(|(it, _)| is_dependency(it)).map(|(_, it)| it.depth + 1).max();
        let planned = Planned {
            action,
            before,
            after: after.clone(),
            replace_paths,
            bindings,
            create_before_destroy: self.lifecycle(resource, "create_before_destroy").is_some(),
            depth: depth.unwrap_or(0),
            dependencies,
        };
        all.insert(address, planned);
        after
    }

    /// The addresses that have `prevent_destroy`, and that `planned` would replace.
    pub fn prevented<'b>(&self, planned: &'b IndexMap<String, Planned>) -> Option<&'b String> {
        let mut replaced =
            planned.iter().filter(|(_, it)| it.action == Action::Replace).map(|(address, _)| address);
        replaced
            .find(|address| self.lifecycle(address.split('[').next().unwrap(), "prevent_destroy").is_some())
    }
}
