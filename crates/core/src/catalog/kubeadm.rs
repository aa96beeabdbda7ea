//! Upstream Kubernetes releases, as of this release of terrakeel.

use std::fmt;
use std::str::FromStr;

use super::versions::Minor;

/// An exact version: 1.36.4.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub minor: Minor,
    pub patch: u32,
}

/// The newest patch of each minor version that upstream supports, oldest first.
pub const SUPPORTED: [Release; 3] = [release(35, 8), RECOMMENDED, release(37, 1)];
/// What `init` writes: the newest that the pinned Calico is tested on.
pub const RECOMMENDED: Release = release(36, 4);
/// The newest version that the pinned Calico is tested on.
pub const NEWEST_FOR_CALICO: Minor = Minor(36);
/// The first with kubeadm's v1beta4 files, and the oldest that kops runs.
pub const OLDEST_RENDERED: Minor = Minor(31);

const fn release(minor: u32, patch: u32) -> Release {
    Release { minor: Minor(minor), patch }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.minor, self.patch)
    }
}

impl FromStr for Release {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (minor, patch) = text.rsplit_once('.').ok_or(())?;
        let release = Self { minor: minor.parse()?, patch: patch.parse().map_err(drop)? };
        if release.to_string() == text { Ok(release) } else { Err(()) }
    }
}
