//! `terrakeel doctor`.

use std::path::Path;

use serde_json::json;
use terrakeel_clients::aws::Identity;
use terrakeel_clients::{Clients, RealClients, Tool, ansible, kops, tunnel};
use terrakeel_core::cluster::Cluster;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use terrakeel_core::platform::kubeadm;
use terrakeel_core::spec::SshRoute;
use terrakeel_run::output::OutputDirectory;
use terrakeel_run::verify_caller;

use super::arguments::{DEFAULT_SPEC, EngineFlag, Project};
use super::terminal::{DANGER, GOOD, Terminal};

const CLIENTS: RealClients = RealClients { echo: None };

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: Project,
    #[command(flatten)]
    terraform: EngineFlag,
}

/// Every check runs, whatever the earlier ones found.
pub fn run(args: &Args, terminal: &mut Terminal) -> Result<()> {
    let spec = &args.project.spec;
    let project = (spec.exists() || spec != Path::new(DEFAULT_SPEC)).then(|| args.project.open(terminal));
    let opened = project.as_ref().and_then(|project| project.as_ref().ok());
    let mut checks = match opened {
        Some((whole @ Cluster::Kubeadm(cluster), output)) => {
            let uses_terraform = whole.uses_terraform(&output.lock.pins);
            uses_terraform.then(|| terraform(args)).into_iter().chain(for_kubeadm(cluster)).collect()
        }
        Some((Cluster::Kops(cluster), _)) => {
            let found = kops::find(cluster.kubernetes.minor);
            let kops =
                ("kops", found.map(|kops| format!("kops {} at {}", kops.version, kops.path.display())));
            [vec![terraform(args), kops], for_aws(opened)].concat()
        }
        Some((Cluster::Eks(cluster), _)) if cluster.api.tunnel => {
            let found = tunnel::find_plugin()
                .map(|it| format!("{} {} at {}", it.name, it.version, it.path.display()));
            [vec![terraform(args), ("tunnel", found)], for_aws(opened)].concat()
        }
        _ => [vec![terraform(args)], for_aws(opened)].concat(),
    };
    checks.push(("kubectl", kubectl()));
    if let Some(project) = &project {
        checks.push(("spec", project.as_ref().map(|_| spec.display().to_string()).map_err(Clone::clone)));
    }

    let line = |(name, outcome): &Check| match outcome {
        Ok(found) => format!("{GOOD}ok{GOOD:#}       {name:11}  {found}"),
        Err(_) => format!("{DANGER}problem{DANGER:#}  {name}"),
    };
    let fields: Vec<_> = checks
        .iter()
        .map(|(name, outcome)| json!({ "name": name, "ok": outcome.is_ok(), "found": outcome.as_ref().ok() }))
        .collect();
    terminal.result(&checks.iter().map(line).collect::<Vec<_>>().join("\n"), json!({ "checks": fields }));

    let mut problems = Diagnostics::default();
    checks.into_iter().filter_map(|(_, outcome)| outcome.err()).for_each(|found| problems.append(found));
    terminal.report_or_fail(problems)
}

/// A check's name and result.
type Check = (&'static str, Result<String>);

fn terraform(args: &Args) -> Check {
    let found = CLIENTS.find_terraform(args.terraform.engine.as_deref());
    ("engine", found.map(|tool| format!("{} {} at {}", tool.name, tool.version, tool.path.display())))
}

/// These checks also run in a directory that has no spec yet.
fn for_aws(opened: Option<&(Cluster, OutputDirectory)>) -> Vec<Check> {
    let identity = opened.and_then(|(cluster, _)| cluster.on_aws()).map(Identity::of).unwrap_or_default();
    let caller = CLIENTS.aws(&identity).and_then(|aws| aws.caller());
    let mut checks = vec![("credentials", caller.clone().map(|caller| caller.arn))];
    if let Some((cluster, output)) = opened
        && let Some(cluster) = cluster.on_aws()
        && let Ok(caller) = &caller
    {
        checks.push(("account", verify_caller(caller, cluster, output).map(|()| caller.account.clone())));
    }
    checks
}

fn for_kubeadm(cluster: &kubeadm::Cluster) -> Vec<Check> {
    let mut checks = vec![
        ("ansible", ansible::version().map(|version| format!("ansible-core {version}"))),
        ("ssh", CLIENTS.ssh().find().map(|path| path.display().to_string())),
    ];
    if let Some(gce) = cluster.gce() {
        let response = CLIENTS.google(&gce.project).and_then(|google| google.has_network(&cluster.name));
        checks.push(("credentials", response.map(|_| format!("for project {}", gce.project))));
        if gce.ssh == SshRoute::Iap {
            checks.push(("gcloud", CLIENTS.ssh().find_gcloud().map(|path| path.display().to_string())));
        }
    }
    checks
}

fn kubectl() -> Result<String> {
    let help = format!("terrakeel does not need it, but you will; {}", Tool::Kubectl.how_to_install());
    let found = which::which("kubectl")
        .map_err(|_| Diagnostic::warning(Code::ToolMissing, "kubectl is not on PATH", help))?;
    Ok(found.display().to_string())
}
