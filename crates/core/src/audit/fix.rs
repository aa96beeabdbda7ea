//! The HCL that resolves a finding.

use serde::Serialize;

use super::{Resource, Target, Tracer};
use crate::cluster::names;
use crate::hcl::{self, Block, Expr, Object, code};

#[derive(Clone, Serialize)]
pub struct Fix {
    action: Action,
    /// The resource or module to change. It is empty for the root module.
    address: String,
    pub hcl: String,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Add,
    Insert,
    Set,
    Merge,
    Delete,
}

impl Fix {
    /// Adds blocks to a module.
    pub fn add(module: &str, blocks: impl IntoIterator<Item = Block>) -> Self {
        Self::new(Action::Add, module, &hcl::file(blocks))
    }

    /// Adds a nested block to a resource.
    pub fn insert(address: &str, block: Block) -> Self {
        Self::new(Action::Insert, address, &hcl::file([block]))
    }

    /// Replaces arguments or nested blocks of a resource or a module call.
    pub fn set(address: &str, body: &str) -> Self {
        Self::new(Action::Set, address, body)
    }

    /// Adds entries to the maps that `body` sets.
    pub fn merge_body(address: &str, body: &str) -> Self {
        Self::new(Action::Merge, address, body)
    }

    /// Adds an entry to a map argument.
    pub fn merge(address: &str, argument: &str, key: &str, value: impl Into<Expr>) -> Self {
        let entry = Expr::from(Object::new().set(key, value));
        Self::new(Action::Merge, address, &format!("{argument} = {entry}"))
    }

    pub fn delete(resource: &Resource) -> Self {
        let block = Block::resource(&resource.kind, &resource.name);
        Self::new(Action::Delete, &resource.address, &hcl::file([block]))
    }

    /// Gives one tag a value or, with `None`, removes it.
    pub fn set_tag(resource: &Resource, key: &str, value: Option<&str>) -> Self {
        let current = resource.get("tags").as_object().into_iter().flatten();
        let mut tags: Object = current.filter(|(name, _)| *name != key).collect();
        if let Some(value) = value {
            tags = tags.set(key, value);
        }
        Self::set(&resource.address, &format!("tags = {}", Expr::from(tags)))
    }

    fn new(action: Action, address: &str, body: &str) -> Self {
        Self { action, address: address.to_owned(), hcl: hcl::format(&format!("{}\n", body.trim_end())) }
    }

    /// Says so if the fix is inside a module that Terraform downloads, since nobody can edit that.
    pub(super) fn note_remote_module(&mut self, tracer: &Tracer) {
        // A fix that adds to a module is inside it, while one that sets its arguments is not.
        let inside = if matches!(self.action, Action::Add) { ".resource" } else { "" };
        if let Some(call) = tracer.config.remote_call_around(&format!("{}{inside}", self.address)) {
            let note =
                format!("# Terraform downloads module.{call}, so set its argument that leads to this.");
            self.hcl = format!("{note}\n{}", self.hcl);
        }
    }

    pub fn text(&self) -> String {
        let address = &self.address;
        let instruction = match self.action {
            Action::Add if address.is_empty() => "add this".to_owned(),
            Action::Add => format!("add this in {address}"),
            Action::Insert => format!("put this into {address}"),
            Action::Set => format!("set this in {address}"),
            Action::Merge => format!("merge this into {address}"),
            Action::Delete => "delete this".to_owned(),
        };
        format!("{instruction}:\n{}", self.hcl.trim_end())
    }
}

/// The expression with which HCL in `module` can refer to an attribute of the target.
pub fn reference(module: &str, target: &Target, attribute: &str) -> Expr {
    let resource = match target {
        Target::Resource(resource) => resource,
        Target::External(id) => return id.into(),
    };
    if resource.module == module {
        return code(format!("{}.{attribute}", resource.local_address()));
    }
    if let Some(value) = resource.text(&attribute.replace("[0]", ".0")) {
        return value.into();
    }
    let variable = names::identifier(&format!("{} {attribute}", resource.name));
    code(format!("var.{variable} /* to be passed in: {} */", resource.address.replace("*/", "")))
}
