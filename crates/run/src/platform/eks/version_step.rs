//! Bringing add-ons and pools to one version, which is a step of an upgrade and of a rollback.

use std::rc::Rc;

use terrakeel_clients::terraform::Plan;
use terrakeel_core::catalog::versions::Minor;
use terrakeel_core::diagnostic::Result;
use terrakeel_core::render::Root;

use super::context::Locked;
use super::pools::{self, PoolChanges};
use super::{adoption, health, in_cluster};
use crate::runner::Stage;

pub fn apply_all_but_the_control_plane(cx: &mut Locked, reviewed: &Plan, version: Minor) -> Result<()> {
    cx.console.phase(&format!("Bringing add-ons and pools to {version}"));
    let planned = Rc::new(cx.plan_within(Root::Infra, &reviewed.changes, Vec::new())?);
    let pools = Rc::new(PoolChanges::of(cx, &planned.plan, &*cx.state(Root::Infra)?)?);
    // Pods may have started since the question.
    cx.enforce(pools::lost_pods(cx, &pools)?)?;
    cx.run_steps(pools::steps(&planned, &pools, false))?;
    // At the last version, what follows is the rest of any `up`.
    if cx.platform.intermediate_version.is_none() {
        return Ok(());
    }
    adoption::finish(cx)?;
    // If a saved plan lacks kubernetes/, that waits for the next plan.
    if !cx.is_missing_from_saved_plan(Root::Kubernetes) {
        cx.run_stages(&[
            Stage::on_apply(Root::Kubernetes, in_cluster::prepare),
            Stage::plan(Root::Kubernetes, in_cluster::plan),
        ])?;
    }
    cx.run_postponed_steps()?;
    health::wait_until_healthy(cx).map(drop)
}
