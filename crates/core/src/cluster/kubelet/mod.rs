//! The user's own settings for the kubelet. `kubeadm config validate` and EKS check none of their values, and a
//! kubelet that refuses one exits.

mod combinations;
mod nodes;
mod refusal;
mod resources;
mod values;

use serde_json::Value;

use super::check::Check;
use crate::catalog::kubelet::{TEXT_MAPS, fields};
use crate::diagnostic::{Code, Span, did_you_mean};
use crate::spec::{CheckedSettings, Field, Settings};
pub use nodes::{Installer, Nodes};
pub use values::holds_null;

pub fn settings(field: &Field<CheckedSettings>, nodes: Nodes, check: &mut Check) -> Settings {
    let Some(written) = field.get() else { return Settings::new() };
    let mut settings = written.settings.clone();
    let mut refusals = Vec::new();
    for (name, value) in &mut settings {
        let Some((_, kind)) = fields().find(|(known, _)| known == name) else {
            let help = did_you_mean(name, fields().map(|(known, _)| known)).unwrap_or_else(|| {
                "check it against KubeletConfiguration; a new field works as it is".to_owned()
            });
            let message = format!(
                "this terrakeel does not know the kubelet field `{name}`; the kubelet ignores unknown fields"
            );
            check.warn(Code::NotInCatalog, written.span_of(&[name]).unwrap_or(&written.span), message, help);
            continue;
        };
        if kind == "text" {
            as_text(value);
        } else if let Some(entries) = value.as_object_mut().filter(|_| TEXT_MAPS.contains(&name.as_str())) {
            entries.values_mut().for_each(as_text);
        }
        refusals.extend(values::refusals(name, kind, value, nodes.installer));
    }
    if refusals.is_empty() {
        let merged = merged(nodes.inherited, &settings);
        refusals.extend(combinations::refusals(&merged, nodes.installer));
        refusals.extend(resources::refusals(&merged, nodes));
    }
    // A fault that lies wholly in the inherited settings is reported there.
    for refusal in refusals {
        if let Some(span) = refusal.span_in(written).filter(|span| !is_unreadable(span, check)) {
            check.invalid(span, refusal.message, refusal.help);
        }
    }
    settings
}

/// Whether reading the line has already shown that its value is ambiguous, or an expression.
fn is_unreadable(key: &Span, check: &Check) -> bool {
    let of_reading = check.iter().filter(|found| found.code != Code::NotInCatalog);
    of_reading.filter_map(|found| found.span.as_ref()).any(|at| at.same_file(key) && at.line() == key.line())
}

fn as_text(value: &mut Value) {
    if value.is_number() || value.is_boolean() {
        *value = value.to_string().into();
    }
}

fn merged(inherited: &Settings, own: &Settings) -> Settings {
    let mut all = inherited.clone();
    for (name, value) in own {
        let value = match (all.get(name), value) {
            (Some(Value::Object(inherited)), Value::Object(own)) => merged(inherited, own).into(),
            _ => value.clone(),
        };
        all.insert(name.clone(), value);
    }
    all
}
