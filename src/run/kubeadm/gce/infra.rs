//! The `infra/` root, and the order in which its changes are safe for running pods.

use std::time::Duration;

use super::guards::{objections, verify_ownership};
use super::ssh::{self, Key};
use super::{INSTANCE, WORKER};
use super::{quorum, successors};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::engine::ansible::Ansible;
use crate::engine::terraform::{Action, Change, Plan, PlanOptions, State};
use crate::render::Root;
use crate::render::gce::{ANSIBLE_ACCOUNT, FROM_OUTPUTS};
use crate::run::kubeadm::{Api, Session, playbooks};
use crate::run::review::Planned;
use crate::run::summary::{Status, Summary};
use crate::run::{bucket, migrate};
use crate::workspace::Temporary;

/// Takes `state/` and `infra/` in turn. Returns what keeps `ansible/` from being planned.
pub fn converge(session: &mut Session) -> Result<Option<&'static str>> {
    let obstacle = bucket::converge(session, |session| verify_ownership(session, &State::default()))?;
    if session.is_pending(Root::Infra, obstacle) {
        return Ok(Some("infra/ comes first"));
    }
    session.console.phase("Planning infra/");
    let (terraform, mut state) = session.open(Root::Infra)?;
    verify_ownership(session, &state)?;
    let planned = session.plan(Root::Infra, terraform, &state)?;
    // Workers that never joined have nothing to drain.
    let leaving = if session.folder.identity().exists() { leaving(&planned.plan) } else { Vec::new() };
    let steps = leaving
        .iter()
        .map(|node| format!("Drain and reset {node}, and remove its Node, before it is deleted"))
        .collect();
    let mut objections = objections(&planned.plan);
    objections.append(quorum::objection(session, &planned.plan)?.into_iter().collect());
    if session.review(&planned, steps, objections)? {
        apply(session, &planned, &state, &leaving)
            .inspect_err(|_| session.mark(Root::Infra, Status::Failed))?;
        state = planned.terraform.state()?;
    } else if planned.plan.outputs_change || planned.plan.effective().any(makes_machine) {
        return Ok(Some("its machines are made by infra/"));
    }
    let is_ready = ssh::prepare(session, &state, key_for(session, &planned.plan))?;
    Ok((!is_ready).then_some("there is no SSH key until `up` makes one"))
}

fn apply(session: &mut Session, planned: &Planned, before: &State, leaving: &[String]) -> Result<()> {
    // Otherwise an old one would show only after the machines are made.
    Ansible::version()?;
    let has_successors =
        planned.plan.effective().any(|change| change.action == Action::Create && makes_machine(change));
    session.target.cloud.has_new_machines = planned.plan.effective().any(makes_machine);
    // Terraform's lock would let another run in between the machines and their nodes.
    if session.folder.identity().exists() && (session.target.cloud.has_new_machines || !leaving.is_empty()) {
        playbooks::lease(session, Duration::ZERO)?;
    }
    if leaving.is_empty() {
        return session.apply(planned);
    }
    // Old workers stay until their pods have somewhere else to go. An earlier run may have made the new ones.
    let waits_for_others = has_successors || !successors::are_in_service(session, leaving)?;
    if waits_for_others {
        session.apply_part(planned, |change| change.action != Action::Delete && !ends_worker(change))?;
        if session.is_pending(Root::Ansible, None) {
            let help =
                "plan again, review, and apply that: it joins the new workers, and then removes the old";
            return Err(
                Diagnostic::error(Code::RootPending, "the old workers were left running", help).into()
            );
        }
        ssh::prepare(session, &planned.terraform.state()?, key_for(session, &planned.plan))?;
        playbooks::join(session, leaving)?;
        successors::wait_for_service(session, leaving)?;
    }
    // From the outputs that still list the old workers.
    ssh::prepare_those_that_run(session, before)?;
    playbooks::retire(session, leaving)?;
    if waits_for_others { session.apply_part(planned, |_| true) } else { session.apply(planned) }?;
    // One that could not be reset may have registered again.
    let api = Api::reach(session)?;
    leaving.iter().try_for_each(|node| api.kubernetes.delete_node(node))
}

/// Returns whether there was so much as a bucket.
pub fn destroy(session: &mut Session) -> Result<bool> {
    migrate::refuse_if_due(session)?;
    session.console.phase("Planning infra/");
    let terraform = session.terraform(Root::Infra)?;
    let state = terraform.open()?;
    verify_ownership(session, state.as_ref().unwrap_or(&State::default()))?;
    if state.is_none() {
        session.console.note("There is no state, and no cluster");
        return Ok(false);
    }
    let planned = session.plan_with(Root::Infra, terraform, &PlanOptions::DESTROY)?;
    session.publish(Summary::of(&planned, session.cluster, Vec::new()));
    if planned.has_changes() {
        session.confirm_deletion()?;
    }
    session.apply(&planned)?;
    let of_machines = FROM_OUTPUTS.map(|(_, file)| file).into_iter().chain(["known_hosts"]);
    let files = of_machines.map(|file| session.folder.root(Root::Ansible).join(file));
    files.chain([session.folder.identity()]).for_each(|file| drop(Temporary::at(file)));
    Ok(true)
}

fn key_for(session: &Session, plan: &Plan) -> Key {
    let is_new_account =
        |change: &Change| change.address == ANSIBLE_ACCOUNT && change.action != Action::Update;
    match (session.is_preview(), plan.effective().any(is_new_account)) {
        (true, _) => Key::Fetch,
        (false, true) => Key::Register,
        (false, false) => Key::FetchOrMake,
    }
}

fn makes_machine(change: &Change) -> bool {
    [WORKER, INSTANCE].contains(&change.kind.as_str())
        && matches!(change.action, Action::Create | Action::Replace)
}

fn ends_worker(change: &Change) -> bool {
    change.kind == WORKER && matches!(change.action, Action::Delete | Action::Replace)
}

fn leaving(plan: &Plan) -> Vec<String> {
    let ended = plan.effective().filter(|change| ends_worker(change));
    ended.filter_map(|change| change.before["name"].as_str().map(str::to_owned)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::run::testing::{change, plan};

    #[test]
    fn a_worker_that_is_deleted_or_replaced_is_drained() {
        let worker = |name: &str, action| {
            change(&format!("{WORKER}.{name}"), action, json!({ "name": name }), json!({}))
        };
        let plan =
            plan([worker("a", Action::Delete), worker("b", Action::Replace), worker("c", Action::Update)]);
        assert_eq!(leaving(&plan), ["a", "b"]);
    }
}
