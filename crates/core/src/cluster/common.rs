//! What a cluster has on every platform.

use std::collections::BTreeMap;

use super::check::Check;
use super::{
    HelmRelease, Manifest, State, Tags, TerraformFile, Waiver, helm, manifests, namespaces, terraform_files,
    waiver,
};
use crate::spec::{Platform, Spec};

#[derive(Debug, Clone)]
pub struct Common {
    pub name: String,
    pub platform: Platform,
    pub state: State,
    /// The user's own Helm releases, sorted by name.
    pub releases: Vec<HelmRelease>,
    /// By the name of each namespace that the spec lists.
    pub namespace_labels: BTreeMap<String, Tags>,
    pub manifests: Vec<Manifest>,
    pub terraform_files: Vec<TerraformFile>,
    pub waivers: Vec<Waiver>,
}

impl Common {
    /// Whether the spec has releases, namespaces or manifests, which need the `kubernetes/` root module.
    pub(crate) fn has_objects(&self) -> bool {
        !self.releases.is_empty() || !self.namespace_labels.is_empty() || !self.manifests.is_empty()
    }

    /// Each platform verifies the name, and has its own rules for the state.
    pub(crate) fn resolve(state: State, spec: &Spec, check: &mut Check) -> Self {
        Self {
            name: spec.name.or_default(),
            platform: check.platform,
            state,
            releases: helm::releases(spec, check),
            namespace_labels: namespaces::resolve(spec, check),
            manifests: manifests::resolve(spec, check),
            terraform_files: terraform_files::resolve(spec, check),
            waivers: waiver::resolve(spec, check),
        }
    }
}
