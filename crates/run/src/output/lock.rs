//! `terrakeel.lock`: which cluster the directory belongs to, and its pins.

use std::fmt::Display;
use std::path::Path;

use semver::Version;
use serde::{Deserialize, Serialize};
use terrakeel_clients::files::text;
use terrakeel_clients::kubernetes::Endpoint;
use terrakeel_core::cluster::{Bucket, Cluster, Pins};
use terrakeel_core::cost;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::render::Root;

use super::edits::{BASE_DIRECTORY, OUTPUT_FILE};

pub const FILE: &str = "terrakeel.lock";
/// Raised when a release cannot open an older directory unchanged. That release must include a migration.
const FORMAT: u32 = 1;
const RELEASE: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Lock {
    format: u32,
    /// The release that last changed the directory.
    terrakeel: String,
    pub(super) name: String,
    platform: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    region: Option<String>,
    /// The path of the spec, relative to the directory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) spec: Option<String>,
    /// Set before the first apply, or when modules are pinned, and cleared by `down`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub applied: Option<Applied>,
    /// Whether the directory holds modules, which something else applies.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) module: bool,
    /// The stages that have been rendered. One that the spec no longer needs stays until its resources are destroyed.
    pub roots: Vec<Root>,
    pub pins: Pins,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Applied {
    /// The AWS account or Google Cloud project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// Where the state is, which lags behind the spec until `up` has moved it. `None` is local state.
    pub bucket: Option<Bucket>,
    /// On kops, so that a teammate needs no access to the state store, which holds the CA's key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api: Option<Endpoint>,
    /// The billable usage as of the last complete `up`, for `plan` to compare with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub usage: Vec<cost::Line>,
}

/// The fields that every release can read.
#[derive(Deserialize)]
struct Header {
    format: u32,
    terrakeel: String,
}

impl Lock {
    /// Reads the lock file, or starts a new one. Refuses a directory that belongs to another cluster.
    pub fn open(directory: &Path, cluster: &Cluster) -> Result<Self> {
        let path = directory.join(FILE);
        let lock = match OUTPUT_FILE.read_if_present(&path)? {
            Some(saved) => Self::parse(&text::normalized(saved), &path)?,
            None if directory.join(BASE_DIRECTORY).exists() => {
                let message =
                    format!("{} is missing, so the directory may belong to any cluster", path.display());
                let help = "restore it from version control, or delete the directory if it was never applied";
                return Err(Diagnostic::error(Code::InvalidLock, message, help).into());
            }
            None => return Ok(Self::new(cluster)),
        };
        let platform = cluster.platform().to_string();
        let identity = [
            ("cluster", Some(lock.name.as_str()), Some(cluster.name())),
            ("platform", Some(lock.platform.as_str()), Some(platform.as_str())),
            ("region", lock.region.as_deref(), cluster.region()),
            ("account", lock.account(), cluster.account()),
        ];
        for (what, locked, wanted) in identity {
            if let (Some(locked), Some(wanted)) = (locked, wanted)
                && locked != wanted
            {
                let message =
                    format!("{} belongs to {what} {locked}, and the spec says {wanted}", directory.display());
                let help = "a cluster cannot be renamed or moved: restore the spec, or create a new cluster in \
                            another directory; if this directory was never applied, delete it";
                return Err(Diagnostic::error(Code::ForeignFolder, message, help).into());
            }
        }
        Ok(lock)
    }

    fn new(cluster: &Cluster) -> Self {
        Self {
            format: FORMAT,
            terrakeel: RELEASE.to_owned(),
            name: cluster.name().to_owned(),
            platform: cluster.platform().to_string(),
            region: cluster.region().map(str::to_owned),
            ..Self::default()
        }
    }

    fn parse(text: &str, path: &Path) -> Result<Self> {
        let unreadable = |reason: &dyn Display| {
            let help = "restore it from version control; if it has merge markers, keep the side that was applied last";
            Diagnostic::error(Code::InvalidLock, format!("{} cannot be read: {reason}", path.display()), help)
        };
        let Header { format, terrakeel } = serde_json::from_str(text).map_err(|error| unreadable(&error))?;
        if format > FORMAT || is_newer(&terrakeel, RELEASE).map_err(|error| unreadable(&error))? {
            let message = format!(
                "{} was written by terrakeel {terrakeel}, which is newer than this one",
                path.display()
            );
            let help = "update terrakeel: an older one would undo its changes";
            return Err(Diagnostic::error(Code::NewerFolder, message, help).into());
        }
        let lock: Self = serde_json::from_str(text).map_err(|error| unreadable(&error))?;
        if !lock.pins.has_usable_slots() {
            return Err(unreadable(&"`subnetSlots` are out of range, or repeated").into());
        }
        Ok(lock)
    }

    /// The account that the directory was applied in.
    pub fn account(&self) -> Option<&str> {
        self.applied.as_ref()?.account.as_deref()
    }

    pub(super) fn record_release(&mut self) {
        RELEASE.clone_into(&mut self.terrakeel);
    }

    pub fn text(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }
}

fn is_newer(release: &str, other: &str) -> std::result::Result<bool, semver::Error> {
    Ok(Version::parse(release)?.cmp_precedence(&Version::parse(other)?).is_gt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_are_ordered_as_semantic_versions() {
        for (newer, older) in [("1.0.0", "1.0.0-rc1"), ("1.0.0-rc.10", "1.0.0-rc.9"), ("0.10.0", "0.9.1")] {
            assert!(is_newer(newer, older).unwrap() && !is_newer(older, newer).unwrap(), "{newer}");
        }
        assert!(!is_newer("1.0.0+build", "1.0.0").unwrap());
        assert!(is_newer("latest", "1.0.0").is_err());
    }
}
