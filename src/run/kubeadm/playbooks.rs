//! The `ansible/` root. The playbooks' own probe is its plan, and holds its guards.

use super::{Api, Session};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use crate::engine::ansible::{Ansible, Event, Report};
use crate::engine::kubernetes::Lease;
use crate::render::Root;
use crate::run::summary::{Status, Summary};
use crate::run::wait;

pub fn ansible(session: &Session) -> Result<Ansible> {
    let seconds = session.options.timeout.as_secs();
    let mut variables = session.target.variables.clone();
    variables["wait_seconds"] = seconds.into();
    variables["skip_unreachable"] = session.options.skip_unreachable.into();
    if session.target.cloud.has_new_machines {
        variables["ssh_wait_seconds"] = seconds.into();
    }
    Ansible::new(&session.folder.root(Root::Ansible), &session.log, variables)
}

/// Returns what keeps the next root from being planned. `leaving` are nodes that this run will remove.
pub fn converge(session: &mut Session, leaving: &[String]) -> Result<Option<&'static str>> {
    let report = probe(session, "up")?;
    let mut strays = Diagnostics::default();
    for node in report.strays.iter().filter(|node| !leaving.contains(node)) {
        let help = format!(
            "list it again; or drain and reset it if it still exists, and run `kubectl delete node {node}`"
        );
        strays.push(Diagnostic::warning(Code::StrayNode, format!("node {node} is not in the spec"), help));
    }
    session.console.warn(strays);
    if session.review_steps(Root::Ansible, report.steps())? {
        let _turn = take_turn(session, &report)?;
        apply(session, "up", &report)?;
    }
    let has_cluster = session.folder.identity().exists();
    Ok((!has_cluster).then_some("its cluster is made by ansible/"))
}

pub fn reset(session: &mut Session) -> Result<()> {
    let report = probe(session, "down")?;
    let steps = report.steps();
    let has_work = !steps.is_empty();
    session.publish(Summary::of_steps(Root::Ansible, steps));
    if !has_work {
        return Ok(());
    }
    session.confirm_deletion()?;
    let turn = if session.options.skip_kubernetes { None } else { take_turn(session, &report)? };
    apply(session, "down", &report)?;
    if let Some((lease, _)) = turn {
        lease.abandon();
    }
    Ok(())
}

pub fn probe(session: &mut Session, playbook: &str) -> Result<Report> {
    session.console.phase("Probing the hosts");
    let ansible = ansible(session)?;
    let earlier = wait(session.console, session.options.timeout, || {
        Ok(ansible.is_busy()?.then(|| "the playbook of an earlier run".to_owned()))
    })?;
    if let Some(earlier) = earlier {
        let help = "wait for it, or end its `ansible-playbook` process";
        return Err(Diagnostic::error(Code::Busy, format!("{earlier} is still running"), help).into());
    }
    let report = ansible.probe(playbook)?;
    report
        .problems()
        .iter()
        .map(|problem| with_cloud_help(session, problem))
        .collect::<Diagnostics>()
        .into_result()?;
    session.target.skipped = report.hosts_that_are("unreachable");
    for host in &session.target.skipped {
        let message = format!("{host} does not answer, and is left as it is");
        session.console.warn(
            Diagnostic::warning(Code::HostUnreachable, message, "run this again once it is back").into(),
        );
    }
    Ok(report)
}

fn with_cloud_help(session: &Session, problem: &Diagnostic) -> Diagnostic {
    let mut problem = problem.clone();
    if problem.code == Code::HostUnreachable {
        if session.target.cluster.gce().is_some() {
            "check that the machine runs, and that `ssh.allow` has your public address"
                .clone_into(&mut problem.help);
        }
        problem.help.push_str("; `--skip-unreachable` goes on without it");
    }
    problem
}

/// The lease, and the connection that renews it. A cluster that is down has none, and must be mended all the same.
pub fn take_turn(session: &mut Session, report: &Report) -> Result<Option<(Lease, Api)>> {
    if report.hosts_that_are("member").is_empty() {
        return Ok(None);
    }
    let Some(api) = Api::if_serving(session)? else {
        let message = "the API does not answer, so no Lease keeps other checkouts from these hosts";
        session.console.warn(
            Diagnostic::warning(Code::Busy, message, "make sure that nobody else runs terrakeel now").into(),
        );
        return Ok(None);
    };
    Ok(Some((session.lease(&api.kubeconfig)?, api)))
}

pub fn apply(session: &mut Session, playbook: &str, approved: &Report) -> Result<()> {
    session.mark(Root::Ansible, Status::Failed);
    session.console.phase("Applying ansible/");
    ansible(session)?.apply(playbook, approved, &mut |event| match event {
        Event::Play { name } => session.console.note(&name),
        Event::Task { name } => session.console.doing(&name),
        Event::Result { .. } => {}
    })?;
    session.mark(Root::Ansible, Status::Applied);
    Ok(())
}
