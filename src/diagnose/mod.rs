//! `terrakeel diagnose`, which `up` also runs after it has waited in vain for nodes or add-ons.

mod text;

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use terrakeel_clients::aws::Identity;
use terrakeel_core::cluster::Cluster;
use terrakeel_core::diagnose::Diagnosis;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result};
use terrakeel_run::diagnose::{self, Failure, Report};
use terrakeel_run::{Console, Options};

use super::arguments::{Credentials, NamedCluster, Project};
use super::request::request;
use super::terminal::{Terminal, count};

const TIMEOUT: Duration = Duration::from_mins(1);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: Project,
    #[command(flatten)]
    named: NamedCluster,
    #[command(flatten)]
    credentials: Credentials,
    /// Also write a .tar.gz for a bug report, with secrets masked or left out. It is added to the .gitignore beside it
    #[arg(long, value_name = "FILE", value_parser = archive)]
    bundle: Option<PathBuf>,
}

/// `--bundle cluster.yaml` is an easy slip, and would overwrite the spec.
fn archive(text: &str) -> std::result::Result<PathBuf, &'static str> {
    if [".tar.gz", ".tgz"].iter().any(|ending| text.ends_with(ending)) {
        Ok(text.into())
    } else {
        Err("name a file that ends in .tar.gz or .tgz")
    }
}

pub fn run(args: &Args, terminal: &mut Terminal) -> Result<()> {
    let report = match &args.named.cluster {
        Some(name) => diagnose::by_name(
            terminal.clients(),
            name,
            &args.credentials.in_region(args.named.region.as_deref()),
        )?,
        None => {
            from_spec(&args.project, |cluster| args.credentials.for_cluster(cluster), None, None, terminal)?
        }
    };
    show(&report.diagnosis, terminal);
    if let Some(path) = &args.bundle {
        report.write_bundle(path, &args.project.spec)?;
        let path = path.display().to_string();
        terminal.result(&format!("\nWrote {path}. Read it before you share it."), json!({ "bundle": path }));
    }

    let Diagnosis { cluster, findings, unchecked } = &report.diagnosis;
    let (message, help) = if !findings.is_empty() {
        (
            format!("the diagnosis of {cluster} has {}", count(findings.len(), "finding")),
            "fix the first, and run this command again",
        )
    } else if !unchecked.is_empty() {
        (
            format!("{cluster} could not be checked in full"),
            "restore access to what is unchecked, and run this command again",
        )
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(Code::Unhealthy, message, help).into())
}

/// Reports the errors of `up` first, so that nothing that happens during the diagnosis can hide them.
pub fn after_failure(
    project: &Project,
    cluster: &Cluster,
    engine: Option<String>,
    started: Timestamp,
    errors: &Diagnostics,
    terminal: &mut Terminal,
) {
    let Some(failure) = Failure::of(errors, cluster, started) else { return };
    terminal.report(errors.clone());
    terminal.phase("Diagnosing");
    let identity = |cluster: &Cluster| Ok(cluster.on_aws().map(Identity::of).unwrap_or_default());
    match from_spec(project, identity, engine, Some(&failure), terminal) {
        Ok(report) => show(&report.diagnosis, terminal),
        Err(errors) => {
            let warning = |it: Diagnostic| {
                Diagnostic::warning(it.code, format!("the diagnosis failed: {}", it.message), it.help)
            };
            terminal.report(errors.into_iter().map(warning).collect());
        }
    }
}

fn from_spec(
    project: &Project,
    identity: impl FnOnce(&Cluster) -> Result<Identity>,
    engine: Option<String>,
    failure: Option<&Failure>,
    terminal: &mut Terminal,
) -> Result<Report> {
    let (cluster, output) = project.open_without_warnings()?;
    let (options, mut summaries) = (Options { engine, timeout: TIMEOUT, ..Options::default() }, Vec::new());
    let identity = identity(&cluster)?;
    diagnose::from_spec(request(&cluster, output, options, terminal, &mut summaries), &identity, failure)
}

fn show(diagnosis: &Diagnosis, terminal: &mut Terminal) {
    terminal.result(&text::of(diagnosis, terminal.width()), json!({ "diagnosis": diagnosis }));
}
