//! The `infra/` root module. What it creates comes before kops runs, and what it deletes comes after.

use std::rc::Rc;

use serde_json::Value;
use terrakeel_clients::terraform::{Action, Change, Plan};
use terrakeel_core::diagnostic::Result;
use terrakeel_core::platform::kops::render::MANIFESTS;
use terrakeel_core::render::Root;

use super::context::{Context, Outcome, Step};
use super::guards;
use crate::platform::aws::holders::{Clearance, Run};
use crate::platform::aws::{renamed, rules};
use crate::runner::{Question, StagePlan};
use crate::stages::in_cluster::AWAITS_INFRA;

pub fn plan(cx: &mut Context) -> Result<Outcome> {
    let state = cx.state(Root::Infra)?;
    let planned = Rc::new(cx.plan(Root::Infra, Rc::clone(&state))?);
    let plan = &planned.plan;
    // An empty plan is never read, so it has no outputs.
    cx.platform.manifests =
        text(if plan.has_changes() { plan.outputs.get(MANIFESTS) } else { Some(state.output(MANIFESTS)) });

    let is_running = cx.platform.stored.is_some();
    let deleted_groups = deleted_groups(plan);
    let must_wait = move |change: &Change| is_running && is_in_use(change, &deleted_groups);
    let moved_rules = rules::keep(plan)?;
    let step = if plan.effective().all(&must_wait) && moved_rules.is_none() {
        planned.apply_step([]).postponed()
    } else if plan.effective().any(&must_wait) || moved_rules.is_some() {
        let reviewed = plan.changes.clone();
        Step::unlisted(move |cx| {
            cx.apply_targeted(&reviewed, Root::Infra, |change| !must_wait(change))?;
            // After a targeted apply the state's outputs are stale, and a new plan's are not.
            let rest = Rc::new(cx.plan_targeted(&reviewed, Root::Infra, |_| true)?);
            cx.platform.manifests = text(rest.plan.outputs.get(MANIFESTS));
            cx.run_steps(vec![rest.apply_step([]).postponed()])
        })
    } else {
        let planned = Rc::clone(&planned);
        Step::unlisted(move |cx| {
            cx.apply(&planned)?;
            cx.platform.manifests = text(Some(cx.state(Root::Infra)?.output(MANIFESTS)));
            Ok(())
        })
    };

    let mut result = StagePlan::new(Rc::clone(&planned), moved_rules.into_iter().chain([step]).collect());
    let clearance = Clearance::of(Rc::clone(&cx.platform.aws), cx.cluster.name(), Run::Up, &plan.changes)?;
    result.verdicts.push(clearance.verdict());
    if clearance.deletes_network() {
        let step = Step::new(clearance.description(), move |cx| clearance.clear(cx));
        result.steps.insert(0, if is_running { step.postponed() } else { step });
    }
    result.question = Question::creating_if(!is_running);
    if is_running {
        result.verdicts.push(guards::changes::of_infra(plan).into());
        result.verdicts.push(renamed::check(plan).into());
    }
    // kops looks a key pair up in AWS, even for its preview.
    let creates_key_pair =
        plan.effective().any(|change| change.action == Action::Create && change.kind == "aws_key_pair");
    if plan.effective().next().is_none() {
        // New outputs are no more than the manifests, and kops's steps show those.
        result.question = Question::None;
    } else if cx.platform.manifests.is_none() || creates_key_pair {
        result.defers_next = Some(AWAITS_INFRA);
    }
    Ok(Outcome::Ready(result))
}

/// Old machines need their role, their subnet and their security group until kops has replaced them. A rule is removed
/// at once, unless it goes with a group.
fn is_in_use(change: &Change, deleted_groups: &[Value]) -> bool {
    let has_deleted_group = |field: &&str| deleted_groups.contains(&change.before[*field]);
    change.action == Action::Delete
        && (!change.kind.ends_with("_rule")
            || ["security_group_id", "referenced_security_group_id"].iter().any(has_deleted_group))
}

/// The ids of the security groups that the plan deletes.
fn deleted_groups(plan: &Plan) -> Vec<Value> {
    let is_deleted =
        |change: &&Change| change.kind == "aws_security_group" && change.action == Action::Delete;
    plan.effective().filter(is_deleted).map(|group| group.before["id"].clone()).collect()
}

/// `None` while only the apply can tell.
fn text(output: Option<&Value>) -> Option<String> {
    output?.as_str().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{change, plan};

    #[test]
    fn the_rules_of_a_deleted_group_stay_until_its_machines_are_gone() {
        let deletion = |address, before| change(address, Action::Delete, before, Value::Null);
        let groups = deleted_groups(&plan([deletion("aws_security_group.nodes", json!({"id": "sg-1"}))]));
        let waits = |rule| is_in_use(&deletion("aws_vpc_security_group_ingress_rule.a", rule), &groups);
        assert!(waits(json!({"security_group_id": "sg-1"})));
        assert!(waits(json!({"security_group_id": "sg-2", "referenced_security_group_id": "sg-1"})));
        assert!(!waits(json!({"security_group_id": "sg-2"})));
    }
}
