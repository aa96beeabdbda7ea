//! A diagnosis with its secrets masked, and the support bundle.
//!
//! The bundle has only what is listed here. Logs, states, kubeconfigs and the generated files are never in it.

use std::path::Path;

use serde_json::{Value, json};
use terrakeel_clients::files::write_archive;
use terrakeel_clients::terraform::Secrets;
use terrakeel_core::diagnose::facts::Facts;
use terrakeel_core::diagnose::masking::{helm_values, masked_spec, withhold_secrets};
use terrakeel_core::diagnose::{self, Diagnosis, State};
use terrakeel_core::diagnostic::Result;

use crate::output::keep_out_of_git;
use crate::spec_file;

/// A diagnosis, with what it was made from.
pub struct Report {
    pub diagnosis: Diagnosis,
    facts: Facts,
    /// The values of the spec's `secretValues` that come from the environment.
    secrets: Vec<String>,
    /// The text of `terrakeel.lock`, if there is a spec.
    lock: Option<String>,
}

/// Helm `values` are masked only in quoted messages. A cause needs the names of its pod and its image.
fn masked(mut diagnosis: Diagnosis, secrets: &[String], values: &[String]) -> Diagnosis {
    let (all, secrets) = (Secrets::new([secrets, values].concat()), Secrets::new(secrets.to_vec()));
    let quoted = |text: &mut String| *text = withhold_secrets("", &all.mask(text));
    for link in diagnosis.findings.iter_mut().flat_map(|finding| &mut finding.links) {
        match &mut link.state {
            State::Sound => {}
            State::Broken { cause, evidence, .. } => {
                *cause = secrets.mask(cause);
                evidence.iter_mut().for_each(quoted);
            }
            State::Unchecked { reason } => quoted(reason),
        }
    }
    diagnosis.unchecked.iter_mut().for_each(|unlisted| quoted(&mut unlisted.reason));
    diagnosis
}

fn mask_all(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::String(text) => *text = withhold_secrets("", &secrets.mask(text)),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_all(item, secrets)),
        Value::Object(fields) => fields.values_mut().for_each(|field| mask_all(field, secrets)),
        _ => {}
    }
}

impl Report {
    pub(super) fn new(facts: Facts, secrets: Vec<String>, values: &[String], lock: Option<String>) -> Self {
        let diagnosis = masked(diagnose::diagnose(&facts), &secrets, values);
        Self { diagnosis, facts, secrets, lock }
    }

    /// `spec` is the path of the spec, which is only read if the diagnosis was made from it.
    pub fn write_bundle(&self, path: &Path, spec: &Path) -> Result<()> {
        let document = self.lock.as_ref().and_then(|_| spec_file::read_again(spec));
        let values = document.iter().flat_map(helm_values);
        let secrets = Secrets::new(self.secrets.iter().cloned().chain(values).collect());
        let about =
            json!({ "terrakeel": env!("CARGO_PKG_VERSION"), "written": jiff::Timestamp::now().to_string() });
        let mut members = vec![
            ("about.json", about),
            ("diagnosis.json", json!(self.diagnosis)),
            ("facts.json", json!(self.facts)),
        ];
        members.extend(document.map(|document| ("spec.json", masked_spec(&document))));

        let mut files = Vec::new();
        for (name, mut value) in members {
            mask_all(&mut value, &secrets);
            files.push((format!("terrakeel-bundle/{name}"), format!("{value:#}\n")));
        }
        files.extend(
            self.lock
                .iter()
                .map(|lock| ("terrakeel-bundle/terrakeel.lock".to_owned(), withhold_secrets("", lock))),
        );
        keep_out_of_git(path, spec)?;
        Ok(write_archive(path, &files)?)
    }
}

#[cfg(test)]
mod tests {
    use terrakeel_core::diagnose::{Finding, Link, LinkState, Subject};

    use super::*;

    #[test]
    fn a_helm_value_is_masked_where_a_message_quotes_it() {
        let state = State::Broken {
            cause: "pod shop-frontend fails its probe".to_owned(),
            fix: String::new(),
            evidence: Some("GET /health?word=opensesame: 500".to_owned()),
        };
        let finding = Finding {
            subject: Subject::AddOn,
            name: "shop".to_owned(),
            symptom: String::new(),
            first_broken: Some(Link::Container),
            links: vec![LinkState { link: Link::Container, state }],
        };
        let diagnosis = Diagnosis { findings: vec![finding], ..Diagnosis::default() };
        let values = ["opensesame", "shop-frontend"].map(str::to_owned);
        let shown = json!(masked(diagnosis, &[], &values)).to_string();
        assert!(!shown.contains("opensesame") && shown.contains("GET /health"), "{shown}");
        assert!(shown.contains("pod shop-frontend"), "{shown}");
    }
}
