//! The user's own Helm releases.

use std::collections::BTreeSet;

use super::terraform::Provider;
use super::{Module, depends_on, rbac};
use crate::cluster::HelmRelease;
use crate::hcl::{Block, Object, call, list};

pub const HELM: Provider = ("helm", "~> 3.1");

/// `made` are the namespaces that this root makes, and `first` the addresses of what else must exist before.
pub fn render(module: &mut Module, releases: &[HelmRelease], made: &BTreeSet<&str>, first: &[String]) {
    for release in releases {
        let values = (!release.values.is_empty())
            .then(|| list([call("yamlencode", release.values.iter().collect::<Object>())]));
        let block = Block::resource("helm_release", &release.stem)
            .set("name", &release.name)
            .set("namespace", rbac::namespace(made, &release.namespace))
            .set("create_namespace", true)
            .set("repository", &release.repository)
            .set("chart", &release.chart)
            .set("version", &release.version)
            .set("atomic", true)
            .set("timeout", release.timeout_seconds)
            .set_some("values", values)
            .set_some("depends_on", depends_on(first.iter().cloned()));
        module.terraform(&format!("release-{}", release.name), [block]);
    }
}
