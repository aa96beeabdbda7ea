//! Looks up modules, blocks and expressions in a plan's `configuration`. In a state, all of them are null.

use std::cell::RefCell;
use std::collections::HashMap;

use serde_json::Value;

use super::source;
use crate::audit::{Document, Resource, TargetKind, address, value};

pub struct Configuration<'d> {
    document: &'d Document,
    /// A cache of resource blocks, by module and address.
    blocks: RefCell<HashMap<String, HashMap<&'d str, &'d Value>>>,
}

/// Where an expression is, and what is being looked for in it.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub module: &'a str,
    /// The instance key and the block of the enclosing resource or module call.
    pub key: &'a Value,
    pub block: &'a Value,
    pub kind: TargetKind,
    /// How many references were followed to get here.
    pub depth: usize,
}

impl<'d> Configuration<'d> {
    pub fn new(document: &'d Document) -> Self {
        Self { document, blocks: RefCell::default() }
    }

    /// Whether the configuration sets the attribute. If not, the provider computes an unknown value.
    pub fn sets(&self, resource: &Resource, path: &str) -> bool {
        !self.expressions(resource, path).0.is_empty()
    }

    /// Whether the attribute's expression refers directly to the other resource.
    pub fn refers_to(&self, resource: &Resource, path: &str, other: &Resource) -> bool {
        let (expressions, _) = self.expressions(resource, path);
        let mut references =
            expressions.iter().flat_map(|expression| value::texts(&expression["references"]));
        resource.module == other.module && references.any(|reference| reference == other.block())
    }

    /// The expressions that may set `path`, and whether they may set something else instead. A plan orders
    /// nested blocks differently from the configuration, and has one expression for all inline rules.
    pub fn expressions(&self, resource: &Resource, path: &str) -> (Vec<&'d Value>, bool) {
        if let Some(found) = source::expressions(&self.block(resource)["expressions"], resource, path) {
            let is_ambiguous = found.len() > 1;
            return (found, is_ambiguous);
        }
        let (mut found, mut is_ambiguous) = (vec![&self.block(resource)["expressions"]], false);
        for name in path.split('.').filter(|segment| segment.parse::<usize>().is_err()) {
            if found.iter().any(|node| node.get("references").or(node.get("constant_value")).is_some()) {
                return (found, true);
            }
            found = found.iter().filter_map(|node| node.get(name)).flat_map(value::one_or_many).collect();
            is_ambiguous |= found.len() > 1;
        }
        (found, is_ambiguous)
    }

    /// Whether a `depends_on` of the resource, or of a module around it, names the other or its module.
    pub fn depends_on(&self, resource: &Resource, other: &Resource) -> bool {
        let mut blocks = vec![(resource.module.as_str(), self.block(resource))];
        for (parent, call, _) in address::ancestors(&resource.module).filter_map(address::parent) {
            blocks.push((parent, &self.module(parent)["module_calls"][call]));
        }
        let names = |address| address::segments(address).into_iter().map(|segment| segment.name);
        let other: Vec<&str> = names(&other.address).collect();
        blocks.into_iter().any(|(module, block)| {
            value::texts(&block["depends_on"]).any(|dependency| {
                other.starts_with(&names(module).chain(names(dependency)).collect::<Vec<_>>())
            })
        })
    }

    /// The name of the first call of a downloaded module that the address leads into.
    pub fn remote_call_around(&self, address: &str) -> Option<String> {
        let (segments, mut module) = (address::segments(address), &self.document.configuration);
        let mut rest = &segments[..];
        while let [keyword, call, inside @ ..] = rest
            && keyword.name == "module"
            && !inside.is_empty()
        {
            let block = &module["module_calls"][call.name];
            if !block["source"].as_str()?.starts_with(['.', '/']) {
                return Some(call.name.to_owned());
            }
            (module, rest) = (&block["module"], inside);
        }
        None
    }

    /// The value of a module's variable, if it is a literal.
    pub fn constant_variable(&self, module: &str, name: &str) -> Option<&'d Value> {
        let Some((parent, call, _)) = address::parent(module) else {
            return self.document.variables[name].get("value");
        };
        let block = &self.module(parent)["module_calls"][call];
        match block["expressions"].get(name) {
            Some(expression) => expression.get("constant_value"),
            None => block["module"]["variables"][name].get("default"),
        }
    }

    pub fn has_variable(&self, module: &str, name: &str) -> bool {
        self.module(module)["variables"].get(name).is_some()
    }

    pub fn module(&self, address: &str) -> &'d Value {
        address::calls(address)
            .fold(&self.document.configuration, |module, call| &module["module_calls"][call]["module"])
    }

    pub fn block(&self, resource: &Resource) -> &'d Value {
        let mut cache = self.blocks.borrow_mut();
        let calls = address::calls(&resource.module).collect::<Vec<_>>().join(".");
        let blocks = cache.entry(calls).or_insert_with(|| {
            let blocks = value::items(&self.module(&resource.module)["resources"]);
            blocks.iter().filter_map(|block| Some((block["address"].as_str()?, block))).collect()
        });
        blocks.get(resource.block().as_str()).copied().unwrap_or(&Value::Null)
    }
}
