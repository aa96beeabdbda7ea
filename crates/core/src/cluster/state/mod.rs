//! Where Terraform keeps its state.

mod own_backend;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::check::{Check, consists_of, is_dns_name, refuse};
use crate::spec::{self, Field, Located};
use own_backend::OwnBackend;

#[derive(Debug, Clone, Default)]
pub struct State {
    /// `None` keeps the state in a local file in each root module.
    pub bucket: Option<Bucket>,
    /// Whether the `state/` root module creates the bucket.
    pub create: bool,
    /// The backend that the user's own files give `infra/`, if there is no bucket.
    pub(crate) own_backend: Option<OwnBackend>,
}

impl State {
    /// `files` are the user's own in `infra/`, as text by name.
    pub fn find_own_backend(&mut self, files: &BTreeMap<String, String>) {
        if self.bucket.is_none() {
            self.own_backend = OwnBackend::find(files);
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Bucket {
    pub storage: Storage,
    pub name: String,
    pub region: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lock_table: Option<String>,
    /// It neither starts nor ends with a slash.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prefix: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kms_key: Option<String>,
}

impl Bucket {
    /// What the keys of a cluster's states start with, up to a slash.
    pub fn directory(&self, cluster: &str) -> String {
        self.prefix.as_ref().map_or_else(|| cluster.to_owned(), |prefix| format!("{prefix}/{cluster}"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Storage {
    S3,
    Gcs,
}

pub(crate) fn resolve(
    field: &Field<spec::State>,
    storage: Storage,
    cluster_region: &str,
    read_region: impl FnOnce(&Located<String>, &mut Check) -> Option<String>,
    check: &mut Check,
) -> State {
    let Some(state) = field.get() else { return State::default() };
    if !state.bucket.is_written() {
        let why = ("with local state", "add `bucket`");
        refuse!(check, state, why, create, region, lock_table, prefix, role, kms_key);
    }
    let is_table = |table: &str| table.len() >= 3 && consists_of(table, "_.-", 255);
    let help = "use 3 to 255 letters, digits, dots, hyphens and underscores";
    check.verify(state.lock_table.get(), is_table, "`{}` is not a DynamoDB table's name", help);
    let region = state.region.get().and_then(|own| read_region(own, check));
    let region = region.unwrap_or(cluster_region.to_owned());
    let Some(name) = state.bucket.get() else { return State::default() };
    let as_dns_name = if storage == Storage::Gcs { name.replace('_', "-") } else { name.value.clone() };
    if !(3..=63).contains(&name.len()) || !is_dns_name(&as_dns_name) {
        let help = format!(
            "write the name alone, with no `{storage}://`: 3 to 63 lower-case letters, digits, dots and hyphens"
        );
        check.invalid(&name.span, format!("`{name}` is not a bucket's name"), help);
    }
    let bucket = Bucket {
        storage,
        name: name.value.clone(),
        region,
        lock_table: state.lock_table.value().cloned(),
        prefix: prefix(&state.prefix, check),
        role: state.role.value().cloned(),
        kms_key: state.kms_key.value().cloned(),
    };
    State { bucket: Some(bucket), create: state.create.or(false), own_backend: None }
}

fn prefix(field: &Field<String>, check: &mut Check) -> Option<String> {
    let trimmed = |text: &str| text.strip_suffix('/').unwrap_or(text).to_owned();
    let is_part = |part: &str| consists_of(part, "_.=-", 255) && !matches!(part, "." | "..");
    let is_prefix = |text: &str| text.len() <= 500 && trimmed(text).split('/').all(is_part);
    let help = "write it like `prod/eks`, with no slash in front: letters, digits and _ . = -";
    check.verify(field.get(), is_prefix, "`{}` is not a prefix for keys", help);
    field.value().map(|text| trimmed(text))
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::S3 { "s3" } else { "gs" })
    }
}

impl fmt::Display for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.storage, self.name)
    }
}
