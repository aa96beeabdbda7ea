//! The add-on versions that a plan installs. EKS refuses one only when its turn comes, after the cluster is built.

use terrakeel_clients::terraform::{Action, Plan};
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result, abridged};

use crate::platform::eks::context::Eks;
use crate::resources::{EksAddon, planned};

/// A version that runs already may stay, even if EKS no longer lists it.
pub fn check(eks: &Eks, plan: &Plan) -> Result<Diagnostics> {
    let (kubernetes, mut found) = (eks.cluster.kubernetes, Diagnostics::default());
    for change in planned::<EksAddon>(plan)? {
        let EksAddon { addon_name, addon_version, .. } = &change.after;
        let is_installed = matches!(change.action, Action::Create | Action::Update | Action::Replace);
        if !is_installed || addon_version.is_empty() || change.before.addon_version == *addon_version {
            continue;
        }
        let help = match eks.aws.addon_versions(addon_name, &kubernetes.to_string())? {
            Some(offer) if offer.versions.contains(addon_version) => continue,
            Some(offer) => format!("set its `version` to one of {}", abridged(&offer.versions, ", ")),
            None => "`aws eks describe-addon-versions` lists the add-ons that it does offer".to_owned(),
        };
        let message = format!("EKS offers no {addon_name} {addon_version} for Kubernetes {kubernetes}");
        found.push(Diagnostic::error(Code::VersionUnsupported, message, help));
    }
    Ok(found)
}
