//! The project, its region and zones, its labels, its state bucket and the names of its resources.

use crate::catalog::gce;
use crate::cluster::{Check, State, Storage, Tags, consists_of, is_dns_label, names, state};
use crate::diagnostic::Code;
use crate::spec::{self, Field, List, Located, Named, Spec};

pub fn project(spec: &Located<Spec>, check: &mut Check) -> String {
    let gce = check.required(&spec.gce, &spec.span, "gce: {project: my-project}");
    let project = gce.and_then(|gce| check.required(&gce.project, &gce.span, "project: my-project"));
    let is_id =
        |id: &str| (6..=30).contains(&id.len()) && is_dns_label(id) && id.starts_with(char::is_alphabetic);
    let help = "write its id, as `gcloud projects list` shows it, and not its name or number";
    check.verify(project, is_id, "`{}` is not a project's id", help);
    project.map(ToString::to_string).unwrap_or_default()
}

pub fn region_name(region: &Located<String>, check: &mut Check) -> Option<String> {
    let is_well_formed = is_dns_label(region)
        && region.matches('-').count() == 1
        && region.ends_with(|c: char| c.is_ascii_digit());
    let known: Vec<&str> = gce::regions().collect();
    check.region_of("a Google Cloud", &known, region, is_well_formed, "europe-west4")
}

pub fn default_zones(region: &str) -> Vec<String> {
    gce::default_zones(region).map(|letter| format!("{region}-{letter}")).into()
}

/// In the spec's order, which is the order in which machines are assigned to them.
pub fn zones(field: &Field<List<String>>, region: &str, check: &mut Check) -> Option<Vec<String>> {
    check.not_empty(field, "list some, or remove it");
    check.no_duplicates(field.items());
    for zone in field.items() {
        let letter = zone.strip_prefix(region).and_then(|rest| rest.strip_prefix('-'));
        let is_letter = |text: &str| text.len() == 1 && text.starts_with(|c: char| c.is_ascii_lowercase());
        if !region.is_empty() && !letter.is_some_and(is_letter) {
            let help = format!("write it like `{}`", default_zones(region).join("`, `"));
            check.error(Code::InvalidZone, &zone.span, format!("`{zone}` is not a zone of {region}"), help);
        } else if letter == Some("a") && !default_zones(region).contains(zone) {
            let help = format!("use `{}`", default_zones(region).join("`, `"));
            check.warn(Code::InvalidZone, &zone.span, format!("Google has closed `{zone}`"), help);
        }
    }
    let zones = field.values();
    if zones.is_empty() { None } else { Some(zones) }
}

pub fn labels(field: &Field<Named<String>>, check: &mut Check) -> Tags {
    // Google allows 64, and terrakeel and the provider add some of their own.
    check.at_most(field, 60);
    let is_label = |text: &str| {
        text.chars().count() <= 63
            && text.chars().all(|c| (c.is_alphanumeric() && !c.is_uppercase()) || "-_".contains(c))
    };
    let help = "use up to 63 lower-case letters, digits, hyphens and underscores; a key starts with a letter";
    for (key, value) in field.items() {
        if !is_label(key) || !key.starts_with(char::is_alphabetic) {
            check.invalid(&key.span, format!("Google Cloud does not accept `{key}` as a label's key"), help);
        } else if key.starts_with("terrakeel-") {
            check.invalid(&key.span, "labels that start with `terrakeel-` are reserved", "use another key");
        }
        check.verify([value], is_label, "Google Cloud does not accept `{}` as a label's value", help);
    }
    field.to_map()
}

pub fn state(field: &Field<spec::State>, region: &str, check: &mut Check) -> State {
    if let Some(state) = field.value().filter(|state| state.bucket.is_written() && !state.create.or(false)) {
        check.ineffective(&state.region, "on a bucket that exists", "add `create: true`");
    }
    let is_key = |name: &str| {
        let parts: Vec<&str> = name.split('/').collect();
        matches!(parts[..], ["projects", _, "locations", _, "keyRings", _, "cryptoKeys", _])
            && parts.iter().all(|part| consists_of(part, "-_.:", 100))
    };
    let help = "write it like `projects/PROJECT/locations/LOCATION/keyRings/RING/cryptoKeys/KEY`";
    let key = field.value().and_then(|state| state.kms_key.get());
    check.verify(key, is_key, "`{}` is not the name of a Cloud KMS key", help);
    state::resolve(field, Storage::Gcs, region, region_name, check)
}

/// The name in Google Cloud of the resource with this Terraform name.
pub fn name(cluster: &str, resource_name: &str) -> String {
    name_within(cluster, resource_name, 63)
}

/// The prefix of every machine's name, including a truncated one.
pub fn name_prefix(cluster: &str) -> String {
    const KEPT: usize = 54;
    match cluster.get(..KEPT) {
        Some(start) => start.trim_end_matches('-').to_owned(),
        None => format!("{cluster}-"),
    }
}

pub fn name_within(cluster: &str, resource_name: &str, limit: usize) -> String {
    names::shorten(&format!("{cluster}-{}", resource_name.replace('_', "-")), limit)
}
