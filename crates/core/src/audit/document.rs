//! A plan or a state, as one indexed list of resources.

use std::collections::HashMap;

use serde_json::Value;

use super::{address, value};

/// The attributes by which other resources refer to a resource.
const IDENTIFIERS: [&str; 6] =
    ["id", "arn", "name", "self_link", "email", "vpc_config.0.cluster_security_group_id"];

/// One instance of a resource or a data source.
pub struct Resource {
    pub address: String,
    /// Such as `module.eks.module.group["a"]`. It is empty in the root module.
    pub module: String,
    pub is_data: bool,
    /// The resource type.
    pub kind: String,
    pub name: String,
    /// The instance key from `count` or `for_each`, or null.
    pub key: Value,
    pub values: Value,
    /// A plan's `after_unknown`: the shape of `values`, with `true` for what is known only after apply.
    pub(super) unknown: Value,
}

#[derive(Default)]
pub struct Document {
    /// For a plan, the resources as they will be after apply.
    pub resources: Vec<Resource>,
    /// The resources that a plan deletes or updates, as they are before apply.
    pub(super) before: Vec<Resource>,
    pub is_plan: bool,
    /// Only a plan has the root module's configuration and the values of its variables.
    pub(super) configuration: Value,
    pub(super) variables: Value,
    pub(super) outputs: Value,
    by_block: HashMap<(String, String), Vec<usize>>,
    by_key: HashMap<(String, String, Value), usize>,
    /// By module and type. A resource is also listed under every ancestor of its module.
    by_module: HashMap<(String, String), Vec<usize>>,
    by_identifier: HashMap<String, Vec<usize>>,
}

impl Resource {
    /// The value at a path such as `vpc_config.0.subnet_ids`. It is null if absent or unknown.
    pub fn get(&self, path: &str) -> &Value {
        path.split('.').fold(&self.values, child)
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        self.get(path).as_str().filter(|text| !text.is_empty())
    }

    /// The known strings in a list, or the string itself.
    pub fn texts(&self, path: &str) -> Vec<&str> {
        value::texts(self.get(path)).filter(|text| !text.is_empty()).collect()
    }

    /// The path of each item of a list.
    pub fn item_paths(&self, path: &str) -> Vec<String> {
        (0..value::items(self.get(path)).len()).map(|index| format!("{path}.{index}")).collect()
    }

    pub fn has_block(&self, path: &str) -> bool {
        !value::items(self.get(path)).is_empty()
    }

    /// Whether any of the value is known only after apply.
    pub fn is_unknown(&self, path: &str) -> bool {
        // A `true` stands for everything under it.
        let descend =
            |unknown, segment| if unknown == &Value::Bool(true) { unknown } else { child(unknown, segment) };
        contains_true(path.split('.').fold(&self.unknown, descend))
    }

    /// Whether a string or a list of strings has a value, now or after apply.
    pub fn is_set(&self, path: &str) -> bool {
        !self.texts(path).is_empty() || self.is_unknown(path)
    }

    pub fn tag(&self, key: &str) -> Option<&str> {
        ["tags", "tags_all"].iter().find_map(|tags| self.values[tags][key].as_str())
    }

    /// The address within its module.
    pub fn local_address(&self) -> &str {
        self.address.strip_prefix(&self.module).unwrap_or(&self.address).trim_start_matches('.')
    }

    /// The address of its block in the module's configuration, such as `data.aws_subnet.a`.
    pub(super) fn block(&self) -> String {
        format!("{}{}.{}", if self.is_data { "data." } else { "" }, self.kind, self.name)
    }
}

fn child<'a>(value: &'a Value, segment: &str) -> &'a Value {
    match segment.parse::<usize>() {
        Ok(index) if value.is_array() => &value[index],
        _ => &value[segment],
    }
}

fn contains_true(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(contains_true),
        Value::Object(entries) => entries.values().any(contains_true),
        _ => *value == true,
    }
}

impl Document {
    /// The managed resources of a type, without data sources.
    pub(super) fn all<'a>(&'a self, kind: &str) -> impl Iterator<Item = &'a Resource> + use<'a> {
        self.within("", kind).filter(|resource| !resource.is_data)
    }

    pub(super) fn all_of<'a>(&'a self, kinds: &'a [&str]) -> impl Iterator<Item = &'a Resource> {
        kinds.iter().flat_map(|kind| self.all(kind))
    }

    pub(super) fn has(&self, kind: &str) -> bool {
        self.all(kind).next().is_some()
    }

    /// The resources and data sources of a type in a module and its descendants.
    pub(super) fn within<'a>(
        &'a self,
        module: &str,
        kind: &str,
    ) -> impl Iterator<Item = &'a Resource> + use<'a> {
        self.at(self.by_module.get(&(module.to_owned(), kind.to_owned())))
    }

    pub(super) fn instances(&self, module: &str, block: &str) -> Vec<&Resource> {
        self.at(self.by_block.get(&(module.to_owned(), block.to_owned()))).collect()
    }

    /// The first instance of a block in the root module.
    pub(super) fn root_resource(&self, block: &str) -> Option<&Resource> {
        self.instances("", block).first().copied()
    }

    pub(super) fn instance(&self, module: &str, block: &str, key: &Value) -> Option<&Resource> {
        let index = self.by_key.get(&(module.to_owned(), block.to_owned(), key.clone()))?;
        Some(&self.resources[*index])
    }

    /// The resource with this ID, ARN or name. A managed resource wins over a data source that reads it.
    pub(super) fn identified_by(&self, identifier: &str, kinds: &[&str]) -> Option<&Resource> {
        self.at(self.by_identifier.get(identifier))
            .filter(|resource| kinds.contains(&resource.kind.as_str()))
            .min_by_key(|resource| resource.is_data)
    }

    fn at<'a>(&'a self, indices: Option<&'a Vec<usize>>) -> impl Iterator<Item = &'a Resource> {
        indices.into_iter().flatten().map(|index| &self.resources[*index])
    }

    pub(super) fn build_indexes(&mut self) {
        for (index, resource) in self.resources.iter().enumerate() {
            self.by_block.entry((resource.module.clone(), resource.block())).or_default().push(index);
            self.by_key.insert((resource.module.clone(), resource.block(), resource.key.clone()), index);
            for module in address::ancestors(&resource.module).chain([""]) {
                self.by_module.entry((module.to_owned(), resource.kind.clone())).or_default().push(index);
            }
            for identifier in IDENTIFIERS.iter().filter_map(|path| resource.text(path)) {
                self.by_identifier.entry(identifier.to_owned()).or_default().push(index);
            }
        }
    }
}
