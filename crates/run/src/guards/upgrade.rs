//! The checks before an upgrade, on any platform. What they find are warnings, but they must be able to look.

use terrakeel_clients::kubernetes::{Blockage, DeprecatedApi, Kubernetes};
use terrakeel_core::catalog::versions::Minor;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};

use crate::runner::{Context, Platform, Verdict};

const LIMITS: &str = "Removed APIs are known from the calls that one API server has had since it started: not from \
    calls to the others, from rare jobs, or from manifests and charts that were not applied in that time";

/// Warns of APIs in use that `target` lacks, and of disruption budgets that would block a drain.
pub fn preflight<P: Platform>(cx: &Context<P>, kubernetes: &dyn Kubernetes, target: Minor) -> Result<()> {
    cx.console.phase(&format!("Checking the upgrade to Kubernetes {target}"));
    let apis = match kubernetes.deprecated_apis() {
        Ok(all) => Verdict::Warn(all.iter().filter_map(|api| removed(api, target)).collect()),
        Err(errors) => unchecked("removed APIs", errors),
    };
    let budgets = match kubernetes.blockages(None) {
        Ok(all) => Verdict::Warn(all.iter().map(blocking).collect()),
        Err(errors) => unchecked("disruption budgets", errors),
    };
    cx.enforce([apis, budgets])?;
    cx.console.note(LIMITS);
    Ok(())
}

/// `--skip-lease` waives a failure of the API, and no other, such as expired credentials.
pub fn unchecked(subject: &'static str, errors: Diagnostics) -> Verdict {
    if errors.iter().all(|error| matches!(error.code, Code::KubernetesFailed | Code::CallerLockedOut)) {
        return Verdict::Unknown { subject, warning: Code::UpgradeUnchecked, errors };
    }
    Verdict::Refuse(errors)
}

fn removed(api: &DeprecatedApi, target: Minor) -> Option<Diagnostic> {
    let release = api.removed_in.filter(|release| *release <= target)?;
    let message = format!("`{}` has been called, and Kubernetes {release} no longer serves it", api.name);
    let help = "move its callers to a newer version of the API first; the audit log names them, in events with the \
                annotation `k8s.io/removed-release`";
    Some(Diagnostic::warning(Code::RemovedApi, message, help))
}

fn blocking(blockage: &Blockage) -> Diagnostic {
    let (message, help) = match blockage {
        Blockage::Exhausted { budget, healthy, needed, expected } => (
            format!(
                "disruption budget {budget} would block a drain: it needs {needed} healthy, and has {healthy}"
            ),
            if needed < expected {
                "repair its pods that are not Ready"
            } else {
                "add a replica, or relax the budget"
            },
        ),
        Blockage::Overlapping { budgets } => (
            format!(
                "disruption budgets {} would block a drain: they select the same pod",
                budgets.join(" and ")
            ),
            "narrow their selectors, so that each pod has one budget",
        ),
    };
    Diagnostic::warning(Code::DrainBlocked, message, help)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_api_that_is_gone_by_the_target_is_reported() {
        let is_reported =
            |removed_in| removed(&DeprecatedApi { name: String::new(), removed_in }, Minor(35)).is_some();
        assert!(is_reported(Some(Minor(34))) && is_reported(Some(Minor(35))));
        assert!(!is_reported(Some(Minor(36))) && !is_reported(None));
    }

    #[test]
    fn only_a_failure_of_the_api_can_be_waived() {
        let after = |code| unchecked("budgets", Diagnostic::error(code, "no", "ask").into());
        assert!(matches!(after(Code::KubernetesFailed), Verdict::Unknown { .. }));
        assert!(matches!(after(Code::Credentials), Verdict::Refuse(_)));
    }
}
