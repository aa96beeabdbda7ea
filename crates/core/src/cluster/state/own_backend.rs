//! Reads the backend in the user's own files, so that `kubernetes/` can be given the same settings.

use std::collections::BTreeMap;

use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::{Block, Body, Structure};
use serde_json::{Map, Value as Json};

use crate::cluster::terraform_files::too_deep;

/// A setting with one of these in its name must not be copied into a file that is committed.
const SECRETS: [&str; 7] =
    ["access_key", "conn_str", "customer_key", "password", "private_key", "secret", "token"];

#[derive(Debug, Clone)]
pub(crate) struct OwnBackend {
    /// Such as `s3`.
    pub kind: String,
    pub settings: Map<String, Json>,
}

impl OwnBackend {
    /// `None` if there is none, or if its settings are incomplete, computed or secret. `up` says so in those cases.
    pub(super) fn find(files: &BTreeMap<String, String>) -> Option<Self> {
        let mut found: Vec<(bool, Block)> = Vec::new();
        for (name, text) in files.iter().filter(|(_, text)| too_deep(text).is_none()) {
            // Terraform reports a file that is not valid.
            let Ok(body) = text.parse::<Body>() else { continue };
            let is_override = name == "override.tf" || name.ends_with("_override.tf");
            for settings in body.get_blocks("terraform") {
                found.extend(settings.body.get_blocks("backend").map(|block| (is_override, block.clone())));
            }
        }
        let (_, block) = found.into_iter().max_by_key(|(is_override, _)| *is_override)?;
        let (kind, settings) = (block.labels.first()?.as_str().to_owned(), of_body(&block.body)?);
        let required: &[&str] = match kind.as_str() {
            "s3" => &["bucket", "key"],
            "gcs" => &["bucket"],
            "azurerm" => &["container_name", "key"],
            _ => &[],
        };
        required.iter().all(|name| settings.contains_key(*name)).then_some(Self { kind, settings })
    }
}

fn of_body(body: &Body) -> Option<Map<String, Json>> {
    let entry = |item: &Structure| match item {
        Structure::Attribute(attribute) => setting(attribute.key.as_str(), &attribute.value),
        Structure::Block(block) => Some((block.ident.as_str().to_owned(), of_body(&block.body)?.into())),
    };
    body.iter().map(entry).collect()
}

fn setting(name: &str, value: &Expression) -> Option<(String, Json)> {
    let value = literal(value)?;
    let is_secret = value.as_str().is_some_and(|text| {
        SECRETS.iter().any(|word| name.contains(word) && !name.ends_with("_file"))
            || ["credentials", "encryption_key"].contains(&name)
            || (text.contains("://") && text.contains('@'))
    });
    (!is_secret).then(|| (name.to_owned(), value))
}

fn literal(expression: &Expression) -> Option<Json> {
    match expression {
        Expression::String(text) => Some(text.as_str().into()),
        Expression::Bool(flag) => Some((*flag.value()).into()),
        Expression::Number(number) => Some(number.value().as_i64()?.into()),
        Expression::Null(_) => Some(Json::Null),
        Expression::Array(items) => items.iter().map(literal).collect(),
        Expression::Object(entries) => {
            let entry = |(key, value): (&ObjectKey, &hcl_edit::expr::ObjectValue)| match key {
                ObjectKey::Ident(name) => setting(name.as_str(), value.expr()),
                ObjectKey::Expression(name) => setting(name.as_str()?, value.expr()),
            };
            entries.iter().map(entry).collect::<Option<Map<_, _>>>().map(Json::Object)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn settings(files: &[(&str, &str, &str)]) -> Option<Json> {
        let file = |&(name, kind, body): &(&str, &str, &str)| {
            (name.to_owned(), format!("terraform {{\n backend \"{kind}\" {{\n{body}\n}}\n}}\n"))
        };
        OwnBackend::find(&files.iter().map(file).collect()).map(|backend| backend.settings.into())
    }

    #[test]
    fn an_override_file_wins_whatever_its_name() {
        let files = [("a_override.tf", "local", "path = \"a\""), ("z.tf", "local", "path = \"z\"")];
        assert_eq!(settings(&files), Some(json!({"path": "a"})));
    }

    #[test]
    fn only_complete_literal_settings_with_no_secret_are_copied() {
        let of_s3 = |more: &str| settings(&[("b.tf", "s3", &format!("bucket = \"b\"\n{more}"))]);
        let role = json!({"bucket": "b", "key": "k", "encrypt": true, "assume_role": {"role_arn": "r"}});
        assert_eq!(of_s3("key = \"k\"\nencrypt = true\nassume_role = { role_arn = \"r\" }"), Some(role));
        for more in ["", "key = var.key", "key = \"${local.a}/k\"", "key = \"k\"\nsecret_key = \"s\""] {
            assert_eq!(of_s3(more), None, "{more}");
        }
        assert_eq!(settings(&[("b.tf", "http", "address = \"https://me:pw@example.com\"")]), None);
    }
}
