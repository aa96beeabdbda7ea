//! docs/reference/spec.md: the prose and examples of spec.md in this directory, with tables from the schema.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::Value;

use super::{REGENERATE, assert_current};
use crate::schema::{fields, is_edit, is_expression, schema};

const TEMPLATE: &str = include_str!("spec.md");
/// The fields that have the same structure wherever they occur.
const SHARED: [&str; 6] = ["disk", "hosts", "permissions", "spot", "statements", "taints"];

/// The rows of each table. The top level's name is empty.
fn tables() -> BTreeMap<String, String> {
    let mut tables: BTreeMap<String, String> = BTreeMap::new();
    let mut shared: BTreeMap<String, String> = BTreeMap::new();
    let all = fields(&schema(), "");
    let is_shared = |step: &str| SHARED.contains(&step.trim_end_matches("[]"));
    for (path, field) in all.iter().filter(|(path, _)| !path.split('.').rev().skip(1).any(is_shared)) {
        let name = path.rsplit('.').next().unwrap();
        let mut kind = kind(field);
        if is_shared(name) {
            let definition = definition(field);
            assert_eq!(*shared.entry(name.to_owned()).or_insert(definition.clone()), definition, "{path}");
            kind = format!("[{name}](#{name})");
        } else if path == name && !fields(field, "").is_empty() {
            kind = format!("[{kind}](#{})", name.to_lowercase());
        }
        let (table, name) = path.split_once('.').unwrap_or(("", path));
        let rows = tables.entry(table.trim_end_matches("[]").to_owned()).or_default();
        rows.push_str(&row(name, &kind, field));
    }
    for rows in tables.values_mut() {
        rows.insert_str(0, HEADER);
    }
    tables.extend(shared);
    tables
}

const HEADER: &str = "| Field | Type | Meaning |\n|---|---|---|\n";

fn row(path: &str, kind: &str, field: &Value) -> String {
    let name = path.trim_start_matches(['[', ']', '*', '.']).replace('*', "NAME");
    format!("| `{name}` | {kind} | {} |\n", field["description"].as_str().unwrap())
}

fn definition(field: &Value) -> String {
    let mut text = format!("Type: {}.\n", kind(field));
    let rows: String = fields(field, "").iter().map(|(path, inner)| row(path, &kind(inner), inner)).collect();
    if !rows.is_empty() {
        write!(text, "\n{HEADER}{rows}").unwrap();
    }
    text
}

#[test]
fn the_spec_reference_is_current() {
    let mut tables = tables();
    let mut page = format!(
        "# The spec\n\n<!-- Generated from crates/core/src/spec and tests/cli/generated/spec.md by `{REGENERATE}`. -->\n\n"
    );
    for line in TEMPLATE.split_inclusive('\n') {
        match line.strip_prefix("FIELDS") {
            Some(name) => {
                page += &tables.remove(name.trim()).unwrap_or_else(|| panic!("no table for {line}"));
            }
            None => page += line,
        }
    }
    assert!(tables.is_empty(), "spec.md has no FIELDS line for {:?}", tables.keys());
    assert_current("docs/reference/spec.md", &page);
}

fn kind(schema: &Value) -> String {
    if let Some(forms) = schema["anyOf"].as_array() {
        let kinds: Vec<String> =
            forms.iter().filter(|form| form["type"] != "null" && !is_edit(form)).map(kind).collect();
        return if forms.iter().any(is_expression) { "id".to_owned() } else { kinds.join(" or ") };
    }
    if let Some(words) = schema["enum"].as_array() {
        return words
            .iter()
            .map(|word| format!("`{}`", word.as_str().unwrap()))
            .collect::<Vec<_>>()
            .join(", ");
    }
    match (schema["type"].as_str(), &schema["additionalProperties"]) {
        (Some("array"), _) => format!("list of {}", kind(&schema["items"])),
        (Some("object"), Value::Null) => "settings".to_owned(),
        (Some("object"), Value::Bool(_)) => "section".to_owned(),
        (Some("object"), values) => format!("map of {}", kind(values)),
        (Some(simple), _) => simple.to_owned(),
        (None, _) => "text".to_owned(),
    }
}
