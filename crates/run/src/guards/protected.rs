//! Losses that a plan does not show by itself.

use terrakeel_clients::terraform::{Action, Change, State};
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use terrakeel_core::platform::eks::render::CLUSTER;
use terrakeel_core::render::Root;

use crate::impact::effect_of;
use crate::output::Sources;
use crate::runner::{Context, Platform, TerraformPlan, Verdict};
use crate::summary::Line;

/// `infra/` is applied first and deletes a removed add-on's role, so the add-on must be named by then.
pub fn addons_that_lose_their_role<P: Platform>(cx: &Context<P>, planned: &TerraformPlan) -> Result<Verdict> {
    let deletes_role = |change: &Change| change.kind == "aws_iam_role" && change.action == Action::Delete;
    if planned.root != Root::Infra
        || !cx.has_root(Root::Kubernetes)
        || !planned.plan.effective().any(deletes_role)
    {
        return Ok(Verdict::Pass);
    }
    let state = cx.state(Root::Kubernetes)?;
    let declared = Sources::read(&cx.output.root(Root::Kubernetes))?;
    let mut losses = Vec::new();
    for resource in state.resources() {
        let is_addon =
            resource.address.starts_with("helm_release.") || resource.address.starts_with("aws_eks_addon.");
        if is_addon && declared.place(&resource.address).is_none() {
            let effect = effect_of(&Change::deletion_of(resource), &planned.plan)?;
            let line = Line::new(Action::Delete, "", &resource.address);
            losses.extend(Line { impact: effect.impact, effect: effect.reason, ..line }.loss());
        }
    }
    Ok(Verdict::Losses(losses))
}

/// For `down`, which would otherwise delete everything else and only then be refused.
pub fn refuse_deletion_protection(state: &State) -> Result<()> {
    const ATTRIBUTES: [&str; 4] = [
        "deletion_protection",
        "deletion_protection_enabled",
        "enable_deletion_protection",
        "disable_api_termination",
    ];
    let mut found = Diagnostics::default();
    // EKS is asked about the cluster itself.
    for resource in state.resources().filter(|resource| resource.address != CLUSTER) {
        if let Some(attribute) = ATTRIBUTES.iter().find(|name| resource.attributes[**name] == true) {
            let message = format!("{} has deletion protection, so nothing was deleted", resource.address);
            let help = format!("set `{attribute} = false`, and run `terrakeel up` first");
            found.push(Diagnostic::error(Code::ProtectedResource, message, help));
        }
    }
    found.into_result()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::state;

    #[test]
    fn deletion_protection_of_any_resource_stops_down() {
        let database = |is_on| state(&[("aws_db_instance.a", json!({"deletion_protection": is_on}))]);
        assert!(refuse_deletion_protection(&database(true)).is_err());
        assert!(refuse_deletion_protection(&database(false)).is_ok());
    }
}
