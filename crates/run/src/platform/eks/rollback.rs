//! Going back one minor version, which EKS allows for seven days after an upgrade.
//!
//! No node may be newer than the control plane, so the order is the reverse of an upgrade's: add-ons and pools first.

use std::rc::Rc;

use jiff::{SignedDuration, Timestamp};
use terrakeel_clients::aws::Readiness;
use terrakeel_clients::kubernetes::Node;
use terrakeel_clients::terraform::{Action, Plan};
use terrakeel_core::catalog::versions::Minor;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result, Severity, abridged};
use terrakeel_core::render::Root;

use super::api;
use super::context::{Context, Locked, Step};
use super::guards::insights;
use super::pools::{self, PoolChanges};
use super::version_step::apply_all_but_the_control_plane;
use crate::impact::{Description, Impact};
use crate::resources::{EksAddon, planned};
use crate::runner::TerraformPlan;

const WINDOW: SignedDuration = SignedDuration::from_hours(7 * 24);
/// EKS replaces these nodes itself, as the first part of its rollback.
const AUTO_MODE: (&str, &str) = ("eks.amazonaws.com/compute-type", "auto");

/// Refuses what EKS would refuse only after the nodes had been replaced.
pub fn check(cx: &Context, plan: &Plan, from: Minor, to: Minor) -> Result<Diagnostics> {
    let (aws, name) = (&cx.platform.aws, &cx.platform.cluster.name);
    let impossible = |reason: String, help: String| {
        let message = format!("the cluster runs {from}, and cannot go back to {to}: {reason}");
        Ok(Diagnostic::error(Code::ImpossibleChange, message, help).into())
    };
    if aws.last_upgrade(name)?.is_none_or(|began| Timestamp::now().duration_since(began) > WINDOW) {
        let help = format!("set `kubernetes: \"{from}\"`, or create a new cluster beside this one");
        return impossible("EKS rolls back only an upgrade of the last seven days".to_owned(), help);
    }
    let nodes = cx.platform.kubernetes()?.nodes()?;
    if let Some(node) = nodes.iter().find(|node| node.is_on_fargate() && node.minor() > Some(to)) {
        let reason =
            format!("Fargate starts pods at the control plane's version, and {} runs one", node.name);
        return impossible(
            reason,
            "move those pods to a pool or stop them, until the rollback has ended".to_owned(),
        );
    }
    for addon in planned::<EksAddon>(plan)? {
        let EksAddon { addon_name, addon_version, .. } = &addon.after;
        let is_installed = matches!(addon.action, Action::Create | Action::Update | Action::Replace);
        if is_installed
            && aws
                .addon_versions(addon_name, &from.to_string())?
                .is_none_or(|it| !it.versions.contains(addon_version))
        {
            let help = format!("give that add-on a `version` that EKS offers for both {to} and {from}");
            return impossible(
                format!("{addon_name} goes back first, and {addon_version} does not fit {from}"),
                help,
            );
        }
    }
    // Those about nodes and add-ons pass once these have gone back, so EKS is asked again then.
    Ok(aws
        .insights(name, Readiness::Rollback)?
        .iter()
        .map(|insight| insights::warning(name, insight))
        .collect())
}

pub fn steps(reviewed: &Rc<TerraformPlan>, pools: &Rc<PoolChanges>, from: Minor, to: Minor) -> Vec<Step> {
    let text = format!("Take add-ons and pools back to {to}, and check the cluster's health");
    let mut description = vec![Description::new(Impact::Restart, text)];
    description.extend(pools::steps(reviewed, pools, false).iter().flat_map(Step::description).cloned());
    // An old checkout or a revert asks for the same, so `--yes` is not enough.
    let text = format!(
        "Roll the control plane back to {to}, which breaks whatever uses an API that is new in {from}"
    );
    let rollback =
        Description { address: Some(format!("rollback/{to}")), ..Description::new(Impact::Outage, text) };
    let (first, second) = (Rc::clone(reviewed), Rc::clone(reviewed));
    vec![
        Step::new(description, move |cx| {
            cx.platform.intermediate_version = Some(from);
            apply_all_but_the_control_plane(cx, &first.plan, to)
        }),
        Step::new([rollback], move |cx| {
            wait_for_nodes(cx, to)?;
            require_passing_insights(cx)?;
            cx.console.phase(&format!("Rolling the control plane back to {to}"));
            cx.platform.intermediate_version = None;
            cx.apply(&cx.plan_within(Root::Infra, &second.plan.changes, Vec::new())?)?;
            cx.platform.refresh()
        }),
    ]
}

fn wait_for_nodes(cx: &mut Locked, to: Minor) -> Result<()> {
    let kubernetes = api::wait(cx)?;
    let is_too_new = |node: &Node| {
        node.minor() > Some(to) && node.labels.get(AUTO_MODE.0).is_none_or(|kind| kind != AUTO_MODE.1)
    };
    let late = cx.wait(|| {
        let names: Vec<String> =
            kubernetes.nodes()?.into_iter().filter(is_too_new).map(|node| node.name).collect();
        Ok((!names.is_empty())
            .then(|| format!("these nodes are newer than {to}: {}", abridged(&names, ", "))))
    })?;
    let Some(late) = late else { return Ok(()) };
    let help = "give pools with their own AMI one for that version, let Karpenter finish, replace any nodes of your own, \
                and run `terrakeel up` again";
    Err(Diagnostic::error(
        Code::Unhealthy,
        format!("the control plane was not rolled back, since {late}"),
        help,
    )
    .into())
}

fn require_passing_insights(cx: &Locked) -> Result<()> {
    let (aws, name) = (&cx.platform.aws, &cx.platform.cluster.name);
    cx.console.phase("Having EKS check the rollback");
    aws.refresh_insights(&cx.write_access()?, name)?;
    if let Some(late) =
        cx.wait(|| Ok(aws.is_refreshing_insights(name)?.then(|| "EKS to refresh its insights".to_owned())))?
    {
        return Err(Diagnostic::error(
            Code::AwsFailed,
            format!("timed out waiting for {late}"),
            "run `terrakeel up` again",
        )
        .into());
    }
    let mut found = Diagnostics::default();
    for insight in
        aws.insights(name, Readiness::Rollback)?.iter().filter(|insight| insight.status != "WARNING")
    {
        let warning = insights::warning(name, insight);
        let message = format!("the control plane was not rolled back, since {}", warning.message);
        found.push(Diagnostic { severity: Severity::Error, message, ..warning });
    }
    found.into_result().map(drop)
}
