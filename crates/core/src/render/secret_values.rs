//! Passes secrets to Helm releases without writing them to a file.
//!
//! They go through `set_sensitive`, and so into the state: write-only arguments need Terraform 1.11 or later.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::terraform::{AWS, GOOGLE, Provider};
use super::{Files, Module, Root, readme, string_variable};
use crate::cluster::{HelmRelease, Pins, SecretSource, SecretValue, names};
use crate::hcl::{Block, Expr, Object, code, list};
use crate::platform::PlatformCluster;
use crate::platform::aws::render::providers;

/// The Terraform variable that holds an environment variable.
pub fn variable(name: &str) -> String {
    format!("secret_{name}")
}

fn sources(releases: &[HelmRelease]) -> BTreeSet<&SecretSource> {
    releases.iter().flat_map(|release| &release.secrets).map(|secret| &secret.source).collect()
}

/// The provider that reads the secrets from a cloud, if any comes from one.
pub(crate) fn provider(releases: &[HelmRelease]) -> Option<Provider> {
    sources(releases).into_iter().find_map(|source| match source {
        SecretSource::Environment(_) => None,
        SecretSource::AwsSecret(_) | SecretSource::SsmParameter(_) => Some(AWS),
        SecretSource::GoogleSecret { .. } => Some(GOOGLE),
    })
}

pub(super) fn add_to(release: Block, secrets: &[SecretValue]) -> Block {
    if secrets.is_empty() {
        return release;
    }
    let entry = |secret: &SecretValue| {
        let (_, whole) = declaration(&secret.source);
        let text = match &secret.key {
            Some(key) => format!("jsondecode({whole})[{}]", Expr::from(key)),
            None => whole,
        };
        let escaped = code(format!(r#"replace({text}, "/[\\\\,{{]/", "\\$0")"#));
        Object::new().set("name", &secret.path).set("type", "string").set("value", escaped)
    };
    release
        .note("Helm parses these as it does `--set-string`, so backslashes, commas and braces are escaped.")
        .set("set_sensitive", list(secrets.iter().map(entry)))
        .note("This keeps the provider from copying all values into `metadata`, which a plan prints.")
        .set("set_wo_revision", 1)
}

/// The digest distinguishes `a/b` from `a-b`.
fn resource_name(id: &str) -> String {
    let name = id.rsplit(':').next().unwrap_or(id);
    names::identifier(&format!("secret {name} {}", &names::digest(id.as_bytes())[..6]))
}

/// The block that declares the source, and the expression for its value.
fn declaration(source: &SecretSource) -> (Block, String) {
    let in_aws = |kind: &str, key: &str, id: &str, attribute: &str| {
        let name = resource_name(id);
        let lookup = Block::data(kind, &name).set(key, id).set_some("region", id.split(':').nth(3));
        (lookup, format!("data.{kind}.{name}.{attribute}"))
    };
    match source {
        SecretSource::Environment(name) => {
            let value = format!("var.{}", variable(name));
            let validation = Block::new("validation")
                .set("condition", code(format!("{value} != \"\"")))
                .set("error_message", format!("The secret {name} is empty."));
            let description = format!("terrakeel passes the environment variable {name}");
            (string_variable(&variable(name), description).set("sensitive", true).nest(validation), value)
        }
        SecretSource::AwsSecret(id) => {
            in_aws("aws_secretsmanager_secret_version", "secret_id", id, "secret_string")
        }
        SecretSource::SsmParameter(id) => in_aws("aws_ssm_parameter", "name", id, "value"),
        SecretSource::GoogleSecret { project, name } => {
            let kind = "google_secret_manager_secret_version_access";
            let label = resource_name(&format!("{}:{name}", project.as_deref().unwrap_or_default()));
            let lookup = Block::data(kind, &label).set_some("project", project.as_ref()).set("secret", name);
            (lookup, format!("sensitive(data.{kind}.{label}.secret_data)"))
        }
    }
}

pub(super) fn render(files: &mut Files, cluster: &dyn PlatformCluster, pins: &Pins) {
    let releases = &cluster.common().releases;
    let sources = sources(releases);
    if sources.is_empty() {
        return;
    }
    let mut blocks = Vec::new();
    // With EKS add-ons in it, the root module has its AWS provider already.
    let is_module = cluster.on_aws().is_some_and(|base| base.is_module);
    if provider(releases).is_some() && !is_module && !pins.late_addons_in_kubernetes_root {
        blocks.push(match cluster.on_aws() {
            Some(base) => providers::aws(base, &base.region),
            None => Block::named("provider", GOOGLE.0).set_some("project", cluster.account()),
        });
    }
    blocks.extend(sources.iter().map(|source| declaration(source).0));
    Module { root: Root::Kubernetes, files }.terraform("secret-values", blocks);
    files.entry("README.md".to_owned()).or_default().push_str(&readme_section(&sources));
}

fn readme_section(sources: &BTreeSet<&SecretSource>) -> String {
    let mut text = "\n### Secrets\n\n`kubernetes/secret-values.tf` says where the releases' secrets come from. The state of `kubernetes/`\n\
                    and its saved plans hold them, so keep those private.\n"
        .to_owned();
    let mut exports = String::new();
    for source in sources {
        if let SecretSource::Environment(name) = source {
            let _ = writeln!(exports, "export TF_VAR_{}=\"${name}\"", variable(name));
        }
    }
    if !exports.is_empty() {
        text.push_str("Run this before any command in `kubernetes/`. For `destroy`, any value works.\n\n");
        text.push_str(&readme::shell(&exports));
    }
    text
}
