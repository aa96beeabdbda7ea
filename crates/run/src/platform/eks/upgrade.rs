//! An upgrade: for each minor version the control plane, then add-ons and pools.
//!
//! The plan for the last version is what the user reviews. Each step makes a new plan, with its version in the variables,
//! which may do only what that one showed. All progress is in AWS, so the next run continues after any interruption.

use std::rc::Rc;

use terrakeel_clients::kubernetes::Probe;
use terrakeel_clients::terraform::{Action, Plan};
use terrakeel_core::catalog::versions::Minor;
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::platform::eks::render::versions::CONTROL_PLANE_VERSION;
use terrakeel_core::render::Root;

use super::context::{Context, Locked, Step};
use super::guards::insights;
use super::guards::upgrade::{custom_amis, wait_until_healthy};
use super::pools::{self, PoolChanges};
use super::rollback;
use super::version_step::apply_all_but_the_control_plane;
use crate::guards::upgrade::preflight;
use crate::impact::{Description, Fate, Impact};
use crate::resources::{EksCluster, Typed, planned};
use crate::runner::{TerraformPlan, Verdict};

/// Also a rollback, if `to` is below `from`.
pub struct Upgrade {
    /// The cluster's address in the state.
    address: String,
    from: Minor,
    to: Minor,
    /// Every version on the upgrade path. The first is `from` if an earlier upgrade left something behind.
    versions: Vec<Minor>,
    changes_api_access: bool,
}

impl Upgrade {
    pub fn of(cx: &Context, plan: &Plan) -> Result<Option<Self>> {
        let Some(cluster) = cluster_update(plan)? else { return Ok(None) };
        let (Ok(from), Ok(to)) =
            (cluster.before.version.parse::<Minor>(), cluster.after.version.parse::<Minor>())
        else {
            return Ok(None);
        };
        if to == from {
            return Ok(None);
        }
        let is_unfinished = cx.output.lock.pins.intermediate_versions.contains_key(&from.to_string());
        let first = if is_unfinished { from.0 } else { from.0 + 1 };
        let access = |cluster: &EksCluster| {
            (cluster.vpc_config.endpoint_public_access, cluster.vpc_config.endpoint_private_access)
        };
        Ok(Some(Self {
            address: cluster.address.clone(),
            from,
            to,
            versions: (first..=to.0).map(Minor).collect(),
            changes_api_access: access(&cluster.before) != access(&cluster.after),
        }))
    }

    pub fn check(&self, cx: &Context, plan: &Plan) -> Result<Verdict> {
        let kubernetes = cx.platform.kubernetes()?;
        let mut found = if self.to < self.from {
            rollback::check(cx, plan, self.from, self.to)?
        } else {
            preflight(cx, &*kubernetes, self.to)?;
            custom_amis(&cx.platform.cluster, &self.versions, plan, &*cx.state(Root::Infra)?)?
        };
        // The health checks need the API before the rest of infra/ is applied.
        if self.changes_api_access || (!cx.is_preview() && kubernetes.probe()? != Probe::Admin) {
            let message =
                "a change of version needs admin access to the Kubernetes API from its start to its end";
            let help =
                format!("first apply changes of `api` and `access`, with `kubernetes: \"{}\"`", self.from);
            found.push(Diagnostic::error(Code::ImpossibleChange, message, help));
        }
        if found.has_errors() || self.to < self.from {
            return Ok(found.into());
        }
        cx.console.warn(found);
        insights::before_upgrade(cx, self.to)
    }

    pub fn steps(&self, reviewed: &Rc<TerraformPlan>, pools: &Rc<PoolChanges>) -> Vec<Step> {
        if self.to < self.from {
            return rollback::steps(reviewed, pools, self.from, self.to);
        }
        let mut steps = Vec::new();
        for &version in &self.versions {
            let intermediate = if version < self.to { Some(version) } else { None };
            if version > self.from {
                let (reviewed, address) = (Rc::clone(reviewed), self.address.clone());
                let description =
                    Description::new(Impact::Restart, format!("Upgrade the control plane to {version}"));
                steps.push(Step::new([description], move |cx| {
                    cx.platform.intermediate_version = intermediate;
                    upgrade_control_plane(cx, &reviewed.plan, address, version)
                }));
            }
            let text = format!("Bring add-ons and pools to {version}, and check the cluster's health");
            let mut description = vec![Description::new(Impact::Restart, text)];
            // These are taken at each version that needs them, and are listed only once.
            let of_pools: Vec<Description> =
                pools::steps(reviewed, pools, false).iter().flat_map(Step::description).cloned().collect();
            if intermediate.is_none() {
                description.extend(of_pools);
            } else {
                let nodes = of_pools.into_iter().flat_map(|step| step.nodes);
                description[0].nodes = nodes.filter(|nodes| nodes.fate == Fate::Replaced).collect();
            }
            let reviewed = Rc::clone(reviewed);
            steps.push(Step::new(description, move |cx| {
                cx.platform.intermediate_version = intermediate;
                apply_all_but_the_control_plane(cx, &reviewed.plan, version)
            }));
        }
        steps
    }
}

fn upgrade_control_plane(cx: &mut Locked, reviewed: &Plan, address: String, to: Minor) -> Result<()> {
    let removed = pools::removed_groups(&cx.platform, reviewed)?;
    wait_until_healthy(cx, to, &removed)?;
    cx.console.phase(&format!("Upgrading the control plane to {to}"));
    let planned = cx.plan_within(Root::Infra, &reviewed.changes, vec![address])?;
    if cluster_update(&planned.plan)?.is_none_or(|cluster| cluster.after.version != to.to_string()) {
        let message = format!("infra/ does not take {to} from its variable `{CONTROL_PLANE_VERSION}`");
        let help =
            "undo the edit or the tfvars file that fixes the version, or go up one version for each `up`";
        return Err(Diagnostic::error(Code::ImpossibleChange, message, help).into());
    }
    cx.apply(&planned)?;
    cx.platform.refresh()?;
    wait_until_healthy(cx, to, &removed)
}

fn cluster_update(plan: &Plan) -> Result<Option<Typed<'_, EksCluster>>> {
    Ok(planned(plan)?.into_iter().find(|cluster| cluster.action == Action::Update))
}
