//! The `kubernetes/` root module.

use std::collections::BTreeSet;
use std::rc::Rc;

use terrakeel_clients::files::Temporary;
use terrakeel_clients::kubeconfig::Kubeconfig;
use terrakeel_clients::kubernetes::Kubernetes;
use terrakeel_clients::terraform::{Action, Plan};
use terrakeel_core::diagnostic::Result;
use terrakeel_core::hcl;
use terrakeel_core::render::Root;
use terrakeel_core::render::in_cluster::PROVIDERS_KUBECONFIG;
use terrakeel_core::render::rbac::namespace_address;

use super::removed_block;
use crate::resources::{HelmRelease, planned};
use crate::runner::{Context, Locked, Outcome, Platform, StagePlan, Step, TerraformPlan};

pub const AWAITS_INFRA: &str = "it is planned from what infra/ will create";

/// Helm values may read outputs of `infra/`, which a preview has not changed.
#[expect(clippy::unnecessary_wraps, reason = "it is a stage")]
pub fn defer_until_outputs_exist<P: Platform>(cx: &mut Context<P>) -> Result<Outcome<P>> {
    if cx.has_unapplied_outputs(Root::Infra) && !cx.cluster.helm_expressions().is_empty() {
        return Ok(Outcome::Deferred(AWAITS_INFRA));
    }
    Ok(Outcome::Done)
}

/// For providers that sign in with a kubeconfig. `existing` are objects to import, as address and import id.
pub fn plan<P: Platform>(
    cx: &mut Context<P>,
    admin: &Kubeconfig,
    existing: Vec<(String, String)>,
) -> Result<StagePlan<P>> {
    let kubeconfig = Temporary::at(cx.output.root(Root::Kubernetes).join(PROVIDERS_KUBECONFIG));
    admin.write(kubeconfig.path())?;
    let state = cx.state(Root::Kubernetes)?;
    let imports = cx.import(Root::Kubernetes, &state, existing)?;
    let planned = keeping_namespaces(cx, &imports, |cx| cx.plan(Root::Kubernetes, Rc::clone(&state)))?;
    let mut plan = StagePlan::applying(planned);
    plan.keep_alive.push(Box::new((kubeconfig, imports)));
    Ok(plan)
}

/// Terraform does not know that a namespace takes its Helm releases with it. So if `plan` would delete one that still
/// has a release or a manifest, it is planned again with a `removed` block in `imports`, and the namespace only leaves the state.
pub fn keeping_namespaces<P: Platform>(
    cx: &mut Context<P>,
    imports: &Temporary,
    plan: impl Fn(&mut Context<P>) -> Result<TerraformPlan>,
) -> Result<TerraformPlan> {
    // An upgrade plans again under a saved plan, and may then do only what that showed.
    let saved = cx.saved_changes(Root::Kubernetes).iter();
    let forgotten = saved.filter(|it| it.action == Action::Forget && it.kind == "kubernetes_namespace_v1");
    imports.append(&hcl::file(forgotten.map(|change| removed_block(&change.address))))?;

    let first = plan(cx)?;
    let kept = deleted_under_releases(&first.plan)?;
    if kept.is_empty() {
        return Ok(first);
    }
    // Both plans have the same file.
    drop(first);
    imports.append(&hcl::file(kept.iter().map(|address| removed_block(address))))?;
    plan(cx)
}

fn deleted_under_releases(plan: &Plan) -> Result<BTreeSet<String>> {
    let mut addresses = BTreeSet::new();
    for release in planned::<HelmRelease>(plan)? {
        let object = release.after.manifest().unwrap_or_default();
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or(&release.after.namespace);
        let address = namespace_address(namespace);
        let is_deleted = plan.changes.iter().any(|it| it.address == address && it.action == Action::Delete);
        if is_deleted && release.action != Action::Delete {
            addresses.insert(address);
        }
    }
    Ok(addresses)
}

/// A team may have created its namespace long before the spec named it. Returns addresses and import ids.
pub fn existing_namespaces<'a>(
    kubernetes: &dyn Kubernetes,
    names: impl IntoIterator<Item = &'a str>,
) -> Result<Vec<(String, String)>> {
    let mut existing = Vec::new();
    for name in names {
        if kubernetes.has_namespace(name)? {
            existing.push((namespace_address(name), name.to_owned()));
        }
    }
    Ok(existing)
}

/// A root module that the spec no longer needs stays in the output directory until it has been emptied.
pub fn remove_if_empty<P: Platform>(cx: &mut Locked<P>) -> Result<()> {
    let is_needed = cx.cluster.roots(&cx.output.lock.pins).contains(&Root::Kubernetes);
    if !is_needed && cx.state(Root::Kubernetes)?.is_empty() {
        cx.output.lock.roots.retain(|root| *root != Root::Kubernetes);
        cx.render()?;
    }
    Ok(())
}

/// For `down`: what lived in the cluster went with it, and is removed from the state.
#[expect(clippy::unnecessary_wraps, reason = "it is a stage")]
pub fn clear_state<P: Platform>(cx: &mut Context<P>) -> Result<Outcome<P>> {
    if !cx.has_root(Root::Kubernetes) {
        return Ok(Outcome::Done);
    }
    let step = Step::unlisted(|cx| {
        let (state, mut gone) = (cx.state(Root::Kubernetes)?, Vec::new());
        for resource in state.resources() {
            if ["kubernetes_", "helm_", "aws_eks_"].iter().any(|prefix| resource.kind.starts_with(prefix)) {
                gone.push(resource.address.as_str());
            } else {
                let message = format!("{} is left over in the state of kubernetes/", resource.address);
                cx.report_orphan(
                    resource.address.clone(),
                    message,
                    "delete it by hand, and remove it from that state",
                );
            }
        }
        if !gone.is_empty() {
            cx.terraform(Root::Kubernetes)?.remove_from_state(&cx.write_access()?, &gone)?;
        }
        Ok(())
    });
    Ok(Outcome::Ready(StagePlan::of_steps(vec![step])))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{change, plan};

    #[test]
    fn a_namespace_stays_while_a_release_is_in_it() {
        let is_kept = |action, after: Value| {
            let namespace = change("kubernetes_namespace_v1.shop", Action::Delete, json!({}), Value::Null);
            let release = change("helm_release.app", action, json!({ "namespace": "shop" }), after);
            !deleted_under_releases(&plan([namespace, release])).unwrap().is_empty()
        };
        assert!(is_kept(Action::Keep, json!({ "namespace": "shop" })));
        assert!(!is_kept(Action::Replace, json!({ "namespace": "other" })));
        assert!(!is_kept(Action::Delete, Value::Null));
    }
}
