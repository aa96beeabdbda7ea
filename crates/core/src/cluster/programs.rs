//! Whether a version of the control plane has a flag or an admission plugin.

use super::Check;
use crate::catalog::components::{self, Entry, NEWEST, PLUGIN};
use crate::catalog::versions::Minor;
use crate::diagnostic::{Code, Span, did_you_mean};

/// Reports a name that `version` lacks. `what` begins that sentence.
pub fn find<'a>(
    known: &'a [Entry],
    name: &str,
    what: &str,
    version: Minor,
    at: &Span,
    check: &mut Check,
) -> Option<&'a Entry> {
    let message = format!("{what} `{name}`");
    let present = known.iter().filter(|entry| entry.is_in(version)).map(|entry| entry.name);
    match known.iter().find(|entry| entry.name == name) {
        Some(entry) if entry.is_in(version) => return Some(entry),
        Some(entry) if entry.is_removed_in(version) => {
            check.error(Code::VersionUnsupported, at, message, "remove it, as Kubernetes has");
        }
        Some(_) => {
            check.error(Code::VersionUnsupported, at, message, "add it after an upgrade of the cluster");
        }
        None if version <= NEWEST => {
            check.invalid(at, message, did_you_mean(name, present).unwrap_or_else(|| "remove it".to_owned()));
        }
        None => {
            let message = format!("{message}, unless it is newer than Kubernetes {NEWEST}");
            let help =
                did_you_mean(name, present).unwrap_or_else(|| "check it in the release notes".to_owned());
            check.warn(Code::NotInCatalog, at, message, help);
        }
    }
    None
}

pub fn verify_plugins<'a>(
    names: impl IntoIterator<Item = &'a str>,
    version: Minor,
    at: &Span,
    check: &mut Check,
) {
    let mut known = components::of("kube-apiserver");
    known.retain(|entry| entry.kind == PLUGIN);
    let what = format!("kube-apiserver {version} has no admission plugin");
    for name in names {
        if name.trim() == name {
            find(&known, name, &what, version, at, check);
        } else {
            check.invalid(at, format!("{what} `{name}`"), "remove the spaces around the name");
        }
    }
}
