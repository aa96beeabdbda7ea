//! Writes manifests as Terraform templates, and escapes the user's text in them.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use crate::hcl::{Expr, Marker, Object, call, markers};
use crate::spec::{Reference, Settings};
use crate::yaml::Yaml;

const HEADER: &str =
    "# A template. infra/kops.tf fills in its values, and the output `kops_manifests` holds the result.\n";

/// Ends the name of a variable that holds a list.
const LIST: &str = "_as_json";

/// The variables that `infra/` passes to the templates.
#[derive(Default)]
pub struct Values(BTreeMap<String, Expr>);

impl Values {
    /// A placeholder for a value that only Terraform knows. It is marked by a null, which no value from a spec has.
    pub fn placeholder(&mut self, name: &str, value: Expr) -> Json {
        // Two different expressions may have the same name.
        let mut name = name.to_owned();
        while self.0.get(&name).is_some_and(|taken| *taken != value) {
            name.push('_');
        }
        self.0.insert(name.clone(), value);
        json!([null, format!("${{{name}}}")])
    }

    /// As `placeholder`, for a list. `template` writes it without quotes, so that its JSON is read as YAML.
    pub fn list_placeholder(&mut self, name: &str, list: Expr) -> Json {
        self.placeholder(&format!("{name}{LIST}"), call("jsonencode", list))
    }

    pub fn reference(&mut self, name: &str, reference: &Reference) -> Json {
        reference.literal().map_or_else(|| self.placeholder(name, reference.into()), Json::from)
    }

    pub fn object(&self) -> Object {
        self.0.iter().map(|(name, value)| (name, value.clone())).collect()
    }

    pub fn template(&mut self, manifests: &[Json]) -> String {
        let documents: Vec<String> =
            manifests.iter().map(|manifest| Yaml::from(&self.escaped(manifest)).to_string()).collect();
        let mut text = format!("{HEADER}{}", documents.join("---\n"));
        for name in self.0.keys().filter(|name| name.ends_with(LIST)) {
            text = text.replace(&format!("\"${{{name}}}\""), &format!("${{{name}}}"));
        }
        text
    }

    fn escaped(&mut self, value: &Json) -> Json {
        match value {
            Json::String(text) => self.escaped_text(text).into(),
            Json::Array(items) => match &items[..] {
                [Json::Null, placeholder] => placeholder.clone(),
                _ => items.iter().map(|item| self.escaped(item)).collect(),
            },
            Json::Object(entries) => entries
                .iter()
                .map(|(key, value)| (self.escaped_text(key), self.escaped(value)))
                .collect::<Settings>()
                .into(),
            other => other.clone(),
        }
    }

    fn escaped_text(&mut self, text: &str) -> String {
        let mut escaped = String::new();
        for (character, marker) in markers(text) {
            match marker {
                Some(Marker::Last) => escaped.extend([character, character]),
                Some(Marker::Earlier) => {
                    let name = if character == '$' { "dollar" } else { "percent" };
                    self.0.insert(name.to_owned(), character.to_string().into());
                    escaped.extend(["${", name, "}"]);
                }
                None => escaped.push(character),
            }
        }
        escaped
    }
}

/// Merges the user's fields into terrakeel's. Maps merge, as do list items of the same name; other items are added.
pub fn merge_into(ours: &mut Json, theirs: &Json) {
    match (ours, theirs) {
        (Json::Object(ours), Json::Object(theirs)) => {
            for (key, value) in theirs {
                merge_into(ours.entry(key).or_insert(Json::Null), value);
            }
        }
        (Json::Array(ours), Json::Array(theirs)) => {
            for item in theirs {
                match ours
                    .iter_mut()
                    .find(|own| own.get("name").is_some_and(|name| Some(name) == item.get("name")))
                {
                    Some(own) => merge_into(own, item),
                    None => ours.push(item.clone()),
                }
            }
        }
        (ours, theirs) => *ours = theirs.clone(),
    }
}

/// Removes the fields that are null or an empty list.
pub fn without_empty(mut map: Json) -> Json {
    if let Some(fields) = map.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && !value.as_array().is_some_and(Vec::is_empty));
    }
    map
}
