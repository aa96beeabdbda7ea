//! The user's own Helm releases.

use std::collections::HashSet;

use serde_json::Value as Json;

use super::check::{Check, Unique, consists_of, is_dns_label, is_word};
use super::{Ports, SecretValue, names, secret_values};
use crate::spec::{self, Cni, Field, List, Located, Platform, Settings, Spec, ValuesFile, expression_of};

/// Helm leaves room for the suffixes that charts add.
const MAX_NAME_LENGTH: usize = 53;

#[derive(Debug, Clone)]
pub struct HelmRelease {
    pub name: String,
    pub resource_name: String,
    pub namespace: String,
    pub repository: String,
    pub chart: String,
    pub version: String,
    pub timeout_seconds: u32,
    /// The names of the user's other releases that come first. All add-ons come first in any case.
    pub depends_on: Vec<String>,
    /// The ports on which the API server calls its pods.
    pub ports: Vec<Ports>,
    pub values: Settings,
    pub secrets: Vec<SecretValue>,
}

pub fn releases(spec: &Spec, check: &mut Check) -> Vec<HelmRelease> {
    let helm = spec.helm.or_default();
    let has_cilium = spec.network.or_default().cni.value() == Some(&Cni::Cilium);
    let has_addon_charts = match check.platform {
        Platform::Eks => true,
        Platform::Kops => false,
        Platform::Hosts | Platform::Gce => spec.addons.is_written() || has_cilium,
    };
    if !has_addon_charts && !helm.releases.is_written() {
        check.ineffective(&helm.repository, "without releases", "add `releases`");
    }
    let mut resource_names = Unique::default();
    let mut releases = Vec::new();
    let own: HashSet<&String> = helm.releases.items().iter().map(|(name, _)| &name.value).collect();
    for (name, written) in helm.releases.items() {
        let mut release = release(name, written, &helm.repository, check);
        release.depends_on.retain(|other| own.contains(other));
        resource_names.insert(&release.resource_name, name, &name.span, check);
        releases.push(release);
    }
    releases.sort_by(|left, right| left.name.cmp(&right.name));
    releases
}

fn release(
    name: &Located<String>,
    spec: &Located<spec::Release>,
    mirror: &Field<String>,

    check: &mut Check,
) -> HelmRelease {
    let is_name = |name: &str| is_dns_label(name) && name.len() <= MAX_NAME_LENGTH;
    let help = format!("use up to {MAX_NAME_LENGTH} lower-case letters, digits and hyphens");
    check.verify([name], is_name, "`{}` cannot be a release's name", &help);
    let help = "use up to 63 lower-case letters, digits and hyphens";
    check.verify(spec.namespace.get(), is_dns_label, "`{}` is not a namespace", help);
    let help = "write only the chart's name, and put its URL in `repository`";
    check.verify(spec.chart.get(), |chart| is_word(chart, "-_.", 250), "`{}` is not a chart's name", help);
    let version = check.required(&spec.version, &spec.span, "version: 1.2.3");
    let help = "write it like `1.2.3`; `helm search repo --versions` lists them";
    check.verify(version, is_exact_version, "`{}` is not an exact version", help);
    if !mirror.is_written() {
        check.required(&spec.repository, &spec.span, "repository: https://charts.example.com");
    }
    let mut values = Settings::new();
    let files = spec.values_files.values().into_iter().map(|ValuesFile(settings)| settings);
    for layer in files.chain([spec.values.or_default().settings]) {
        merge(&mut values, layer);
    }
    HelmRelease {
        name: name.value.clone(),
        resource_name: resource_name(name),
        namespace: spec.namespace.or(name.value.clone()),
        repository: repository(&spec.repository, check).or(repository(mirror, check)).unwrap_or_default(),
        chart: spec.chart.or(name.value.clone()),
        version: spec.version.or_default(),
        timeout_seconds: check.within(&spec.timeout_seconds, 1..=86_400).unwrap_or(600),
        depends_on: check.distinct(&spec.depends_on),
        ports: ports(&spec.ports, check),
        secrets: secret_values::resolve(&spec.secret_values, &values, check),
        values,
    }
}

pub fn resource_name(release: &str) -> String {
    names::identifier(&format!("release {release}"))
}

pub fn ports(field: &Field<List<String>>, check: &mut Check) -> Vec<Ports> {
    check.no_duplicates(field.items());
    field.items().iter().filter_map(|port| Ports::resolve(port, check)).collect()
}

/// As Helm merges several `--values`. A `null` stays, since it removes one of the chart's defaults.
fn merge(values: &mut Settings, layer: Settings) {
    for (key, new) in layer {
        let slot = values.entry(key).or_insert(Json::Null);
        let has_expression = expression_of(slot).is_some() || expression_of(&new).is_some();
        match (slot, new) {
            (Json::Object(old), Json::Object(new)) if !has_expression => merge(old, new),
            (slot, new) => *slot = new,
        }
    }
}

/// Looser than semver, because Helm also accepts leading zeros, as in `2026.01.5`.
pub fn is_exact_version(text: &str) -> bool {
    let release = text.strip_prefix('v').unwrap_or(text).split(['-', '+']).next().unwrap_or_default();
    consists_of(text, ".+-", 64) && release.split('.').map(|part| part.parse::<u32>().is_ok()).eq([true; 3])
}

pub fn repository(field: &Field<String>, check: &mut Check) -> Option<String> {
    field.get().map(|url| check.url(url, &["https://", "oci://", "http://"], "a Helm repository"))
}
