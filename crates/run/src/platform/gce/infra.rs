//! The `infra/` root module, and the order in which its changes are safe for running pods.

use std::rc::Rc;

use terrakeel_clients::terraform::{Action, Change, Plan, State};
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_core::platform::gce::render::ANSIBLE_ACCOUNT;
use terrakeel_core::render::Root;

use super::machine::{creates_machine, deletes_worker, is_control_plane, node_name};
use super::presence::{self, Presence};
use super::{guards, quorum, ssh, workers};
use crate::guards::capacity::{self, Drain};
use crate::guards::drain;
use crate::impact::{Description, Fate, PoolNodes};
use crate::platform::kubeadm::{Api, Context, Locked, Outcome, Step, playbooks};
use crate::runner::{Question, Stage, StagePlan, TerraformPlan, Verdict};
use crate::summary::pool_of;

pub fn plan(cx: &mut Context) -> Result<Outcome> {
    let state = cx.state(Root::Infra)?;
    let planned = Rc::new(cx.plan(Root::Infra, Rc::clone(&state))?);
    let plan = &planned.plan;
    let creates_machines = plan.effective().any(creates_machine);
    // Only a change to the machines has to know whether they hold a cluster.
    let presence = if creates_machines || plan.effective().any(deletes_worker) {
        presence::find(cx, plan)?
    } else {
        Presence::Absent
    };
    // Workers that never joined have nothing to drain.
    let removed = if presence == Presence::Absent { Vec::new() } else { removed_workers(plan)? };
    let mut verdicts = vec![guards::check(plan)?.into()];
    match quorum::check_plan(plan) {
        Some(refusal) => verdicts.push(refusal.into()),
        None => verdicts.extend(check_removals(cx, plan, &presence, &removed)?),
    }

    let has_control_plane = presence::has_control_plane(plan);
    let mut steps = vec![Step::unlisted(move |cx| {
        if has_control_plane {
            presence::take_lease(cx, &presence)?;
        }
        cx.platform.has_new_machines = creates_machines;
        // Otherwise an old Ansible would show only after the machines are created.
        cx.ansible()?.require_supported_version()
    })];
    let has_new_account =
        plan.effective().any(|change| change.address == ANSIBLE_ACCOUNT && change.action != Action::Update);
    if removed.is_empty() {
        steps.push(planned.apply_step([]));
    } else {
        let (mut description, planned) = (Vec::new(), Rc::clone(&planned));
        for change in plan.effective().filter(|change| deletes_worker(change)) {
            let text =
                format!("Drain and reset {}, and remove its Node, before it is deleted", node_name(change)?);
            let fate = if change.action == Action::Replace { Fate::Replaced } else { Fate::Removed };
            description
                .push(Description::draining(text, [PoolNodes::new(pool_of(change, cx.cluster), fate, 1, 1)]));
        }
        steps.push(Step::new(description, move |cx| {
            replace_workers(cx, &planned, &state, &removed, has_new_account)
        }));
    }
    if plan.effective().any(replaces_control_plane) && plan.effective().any(is_backend) {
        // A deleted instance leaves its group, and the provider adds only instances whose names are new to it.
        let planned = Rc::clone(&planned);
        steps.push(Step::unlisted(move |cx| {
            cx.apply_targeted(&planned.plan.changes, Root::Infra, is_backend)
        }));
    }
    if has_new_account {
        steps.push(Step::unlisted(|cx| ssh::create_key(cx, true)));
    }
    let defers_next = if plan.outputs_change || creates_machines {
        Some("its machines are created by infra/")
    } else {
        None
    };
    Ok(Outcome::Ready(StagePlan {
        verdicts,
        defers_next,
        question: Question::creating_if(!has_control_plane),
        ..StagePlan::new(planned, steps)
    }))
}

fn replaces_control_plane(change: &Change) -> bool {
    is_control_plane(change) && change.action == Action::Replace
}

/// A group of control plane nodes behind the API's load balancers.
fn is_backend(change: &Change) -> bool {
    change.kind == "google_compute_instance_group" && change.action == Action::Update
}

fn removed_workers(plan: &Plan) -> Result<Vec<String>> {
    plan.effective().filter(|change| deletes_worker(change)).map(node_name).collect()
}

/// Asks the running cluster whether it can lose the nodes whose machines the plan deletes.
fn check_removals(
    cx: &mut Context,
    plan: &Plan,
    presence: &Presence,
    workers: &[String],
) -> Result<Vec<Verdict>> {
    let replaced = plan
        .effective()
        .filter(|change| replaces_control_plane(change))
        .map(node_name)
        .collect::<Result<Vec<_>>>()?;
    let nodes = [workers, &replaced].concat();
    if nodes.is_empty() || *presence == Presence::Absent {
        return Ok(Vec::new());
    }
    if let Presence::Unverified(cause) = presence {
        return Ok(vec![presence::refusal(cause, &nodes).into()]);
    }
    let api = match Api::serving(cx)? {
        Ok(api) => api,
        Err(cause) if !replaced.is_empty() => return Ok(vec![quorum::unverified(&cause).into()]),
        Err(cause) => {
            let message = format!("{} cannot be drained: {cause}", workers.join(", "));
            let help =
                "keep these workers in the spec until `up` or `restore` has repaired the control plane";
            return Ok(vec![Diagnostic::error(Code::KubernetesFailed, message, help).into()]);
        }
    };
    let mut verdicts = drain::check(&cx.platform, &*api.kubernetes, &nodes, workers);
    if !replaced.is_empty() {
        verdicts.extend(quorum::check_members(&*api.kubernetes, &replaced)?.map(Verdict::from));
    }
    Ok(verdicts)
}

/// Old workers stay until their pods have somewhere else to go. `before` is the state that still lists them.
fn replace_workers(
    cx: &mut Locked,
    planned: &TerraformPlan,
    before: &State,
    removed: &[String],
    has_new_account: bool,
) -> Result<()> {
    let changes = &planned.plan.changes;
    let adds_machines =
        changes.iter().any(|change| change.action == Action::Create && creates_machine(change));
    // An earlier run may have created the new workers, and not joined them.
    let joins_first = adds_machines || !workers::are_ready(cx, removed)?;
    if joins_first {
        cx.apply_targeted(changes, Root::Infra, |change| {
            change.action != Action::Delete && !deletes_worker(change)
        })?;
        ssh::create_key(cx, has_new_account)?;
        cx.platform.removed_workers = removed.to_vec();
        if !cx.run_stages(&[
            Stage::plan(Root::Ansible, ssh::prepare),
            Stage::plan(Root::Ansible, playbooks::plan_join),
        ])? {
            let help =
                "plan again, review, and apply that: it joins the new workers, and then removes the old";
            return Err(
                Diagnostic::error(Code::RootPending, "the old workers were left running", help).into()
            );
        }
        workers::wait_until_ready(cx, removed)?;
    }
    let api = Api::reach(cx)?;
    cx.enforce([capacity::check(&cx.platform, &*api.kubernetes, &[removed.to_vec()], Drain::Imminent)])?;
    drop(api);
    ssh::write_files(cx, before, false)?;
    let access = cx.write_access()?;
    cx.console.phase(&format!("Draining {}", removed.join(", ")));
    cx.ansible()?.remove_workers(&access, removed, &mut |event| playbooks::show(&cx.console, event))?;
    if joins_first { cx.apply_targeted(changes, Root::Infra, |_| true) } else { cx.apply(planned) }?;
    // A worker that could not be reset may have registered again.
    let api = Api::reach(cx)?;
    for node in removed {
        api.kubernetes.delete(&cx.write_access()?, "/api/v1/nodes", node)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::platform::gce::machine::WORKER;
    use crate::testing::{change, plan};

    #[test]
    fn a_worker_that_is_deleted_or_replaced_is_drained() {
        let worker = |name: &str, action| {
            change(&format!("{WORKER}.{name}"), action, json!({ "name": name }), json!({}))
        };
        let plan =
            plan([worker("a", Action::Delete), worker("b", Action::Replace), worker("c", Action::Update)]);
        assert_eq!(removed_workers(&plan).unwrap(), ["a", "b"]);
    }
}
