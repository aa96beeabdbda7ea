//! What a cluster has on every platform.

use super::check::Check;
use super::{HelmRelease, State, TerraformFile, Waiver, helm, terraform_files, waiver};
use crate::spec::{Platform, Spec};

#[derive(Debug, Clone)]
pub struct Common {
    pub name: String,
    pub platform: Platform,
    pub state: State,
    /// The user's own Helm releases, sorted by name.
    pub releases: Vec<HelmRelease>,
    pub terraform_files: Vec<TerraformFile>,
    pub waivers: Vec<Waiver>,
}

impl Common {
    /// Each platform verifies the name, and has its own rules for the state.
    pub(crate) fn resolve(state: State, spec: &Spec, check: &mut Check) -> Self {
        Self {
            name: spec.name.or_default(),
            platform: check.platform,
            state,
            releases: helm::releases(spec, check),
            terraform_files: terraform_files::resolve(spec, check),
            waivers: waiver::resolve(spec, check),
        }
    }
}
