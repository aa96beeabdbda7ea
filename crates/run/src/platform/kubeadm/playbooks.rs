//! The plans of `ansible/`. The playbooks' own probe makes them, and holds their guards.

use terrakeel_clients::ansible::{Event, HostState, Report};
use terrakeel_clients::kubeconfig::Kubeconfig;
use terrakeel_clients::kubernetes::BarePod;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};

use super::api::Api;
use super::context::{Context, Kubeadm, Locked, Outcome, Step};
use super::{lease, volumes};
use crate::console::SharedConsole;
use crate::guards::bare_pods;
use crate::guards::capacity::{self, Drain};
use crate::guards::upgrade::{preflight, unchecked};
use crate::impact::{Description, Fate, Impact, PoolNodes};
use crate::runner::{Question, StagePlan, Verdict};

pub fn plan_up(cx: &mut Context) -> Result<Outcome> {
    let report = probe_up(cx)?;
    // The probe's steps name the later versions too.
    let later_versions: Vec<String> = report.path.iter().skip(1).cloned().collect();
    let mut plan = plan_with_drains(cx, "up", report)?;
    plan.steps
        .extend(later_versions.into_iter().map(|version| Step::unlisted(move |cx| upgrade_to(cx, &version))));
    Ok(Outcome::Ready(plan))
}

/// Joins the replacements of workers that are being removed. An upgrade can wait until those have gone.
pub fn plan_join(cx: &mut Context) -> Result<Outcome> {
    let report = probe_up(cx)?;
    plan_with_drains(cx, "up", report).map(Outcome::Ready)
}

/// The plan of a playbook that may drain nodes, with the verdicts on that.
pub fn plan_with_drains(
    cx: &mut Context,
    playbook: &'static str,
    report: Report,
) -> Result<StagePlan<Kubeadm>> {
    let lost = report
        .bare_pods
        .iter()
        .map(|(address, node)| BarePod { address: address.clone(), node: node.clone() });
    let mut verdicts = vec![Verdict::Losses(lost.map(bare_pods::loss).collect())];
    if !report.removed_nodes.is_empty() || !report.upgrade_batches.is_empty() {
        match Api::serving_after(cx, &report)? {
            Ok(api) => {
                let (kubernetes, removed) = (&*api.kubernetes, std::slice::from_ref(&report.removed_nodes));
                verdicts.push(capacity::check(&cx.platform, kubernetes, removed, Drain::Planned));
                verdicts.push(capacity::check_in_turn(
                    &cx.platform,
                    kubernetes,
                    &report.upgrade_batches,
                    &report.uncordoned_nodes,
                ));
            }
            Err(cause) => {
                let error = Diagnostic::error(Code::KubernetesFailed, cause, "restore access to the API");
                verdicts.push(capacity::unknown(error.into()));
            }
        }
    }
    let question = Question::creating_if(report.have_not_joined(&cx.platform.cluster.control_plane.nodes));
    Ok(StagePlan { verdicts, question, ..StagePlan::of_steps(vec![step(playbook, report)?]) })
}

fn describe(report: &Report) -> Result<Vec<Description>> {
    let mut descriptions = Vec::new();
    for step in report.steps()? {
        // A hand edit may have given a step an impact that does not exist.
        let impact = serde_json::from_value(step.impact.into()).unwrap_or(Impact::DataLoss);
        let fate = if step.removes { Fate::Removed } else { Fate::Restarted };
        // An upgrade takes a quarter of the workers at a time.
        let nodes = step.drains.into_iter().map(|(pool, count)| PoolNodes::new(pool, fate, count, count / 4));
        descriptions.push(Description {
            text: step.text,
            impact,
            nodes: nodes.collect(),
            address: step.address,
        });
    }
    Ok(descriptions)
}

pub fn plan_down(cx: &mut Context) -> Result<Outcome> {
    let report = probe(cx, "down")?;
    let may_have_api = lease::may_have_api(&cx.platform.cluster.control_plane.nodes, &report);
    let volumes = if may_have_api { volumes::list(cx)? } else { Vec::new() };
    let description = [describe(&report)?, volumes::describe(&volumes)].concat();
    let mut steps = Vec::new();
    if !description.is_empty() {
        steps.push(Step::new(description, move |cx| {
            if !cx.options.skip_kubernetes {
                lease::take_after_probe(cx, &report)?;
            }
            run(cx, "down", &report)?;
            cx.abandon_lease();
            volumes::report(cx, &volumes);
            Ok(())
        }));
    }
    Ok(Outcome::Ready(StagePlan::of_steps(steps)))
}

/// Takes the Lease, and runs the playbook that `report` is the probe of.
pub fn step(playbook: &'static str, report: Report) -> Result<Step> {
    Ok(Step::new(describe(&report)?, move |cx| {
        lease::take_after_probe(cx, &report)?;
        run(cx, playbook, &report)
    }))
}

fn probe_up(cx: &mut Context) -> Result<Report> {
    let report = probe(cx, "up")?;
    cx.console.warn(report.warnings());
    for node in report.unmanaged_nodes.iter().filter(|node| !cx.platform.removed_workers.contains(node)) {
        let help = format!(
            "list it; or drain and reset it if it still exists, and run `kubectl delete node {node}`"
        );
        cx.console.warn(Diagnostic::warning(
            Code::StrayNode,
            format!("node {node} is not in the spec"),
            help,
        ));
    }
    if report.upgrades || report.path.len() > 1 {
        match Api::serving_after(cx, &report)? {
            Ok(api) => preflight(cx, &*api.kubernetes, cx.platform.cluster.kubernetes.minor)?,
            Err(cause) => {
                let error = Diagnostic::error(Code::KubernetesFailed, cause, "restore access to the API");
                cx.enforce([unchecked("removed APIs and disruption budgets", error.into())])?;
            }
        }
    }
    Ok(report)
}

/// The next upgrade on the path that was confirmed. Anything else that is due would come before it.
fn upgrade_to(cx: &mut Locked, version: &str) -> Result<()> {
    let report = probe(cx, "up")?;
    if report.path.first().is_none_or(|next| next != version) {
        let message = format!("the cluster changed before its upgrade to Kubernetes {version}");
        let help = "run the command again for a new plan; finished work is kept";
        return Err(Diagnostic::error(Code::StalePlan, message, help).into());
    }
    cx.console.note(&format!("Going on to Kubernetes {version}"));
    run(cx, "up", &report)
}

pub fn probe(cx: &mut Context, playbook: &str) -> Result<Report> {
    cx.console.phase("Probing the hosts");
    let ansible = cx.ansible_for_probe()?;
    if let Some(earlier) =
        cx.wait(|| Ok(ansible.is_busy()?.then(|| "the playbook of an earlier run".to_owned())))?
    {
        let help = "wait for it, or stop its `ansible-playbook` process";
        return Err(Diagnostic::error(Code::Busy, format!("{earlier} is still running"), help).into());
    }
    let report = ansible.probe(playbook)?;
    let mut problems = Diagnostics::default();
    for mut problem in report.problems() {
        if problem.code == Code::HostUnreachable {
            if cx.platform.cluster.gce().is_some() {
                "check that the machine runs, and that `ssh.allow` has your public address"
                    .clone_into(&mut problem.help);
            }
            problem.help.push_str("; `--skip-unreachable` continues without it");
        }
        problems.push(problem);
    }
    problems.into_result()?;
    cx.platform.skipped = report.hosts_that_are(HostState::Unreachable);
    for host in &cx.platform.skipped {
        let message = format!("{host} does not answer, and is left as it is");
        cx.console.warn(Diagnostic::warning(
            Code::HostUnreachable,
            message,
            "run this again once it is back",
        ));
    }
    Ok(report)
}

pub fn run(cx: &mut Locked, playbook: &str, confirmed: &Report) -> Result<()> {
    let api_address =
        |cx: &Context| Kubeconfig::read(&cx.output.kubeconfig()).ok().map(|kubeconfig| kubeconfig.server);
    let (access, before) = (cx.write_access()?, api_address(cx));
    cx.console.phase("Applying ansible/");
    cx.ansible()?.apply(&access, playbook, confirmed, &mut |event| show(&cx.console, event))?;
    // The Lease is renewed at the address where it was taken. At the new one, its holder gets it again at once, and
    // anyone else who holds it by now stops this run.
    if cx.holds_lease() && before.zip(api_address(cx)).is_some_and(|(before, now)| before != now) {
        cx.abandon_lease();
        lease::take(cx)?;
    }
    Ok(())
}

pub fn show(console: &SharedConsole, event: Event) {
    match event {
        Event::Play { name } => console.note(&name),
        Event::Task { name } => console.doing(&name),
        Event::Result { .. } => {}
    }
}
