//! `terrakeel audit`.

mod file;
mod impact;
mod sarif;
mod terraform_files;

use std::path::{Path, PathBuf};

use serde_json::json;
use terrakeel_core::audit::{self, Answer, Context, Finding, Report};
use terrakeel_core::cluster::Cluster;
use terrakeel_core::diagnostic::{Code, Diagnostic, Diagnostics, Result, Severity};
use terrakeel_core::platform::kubeadm::PodNetwork;
use terrakeel_core::spec::Encapsulation;
use terrakeel_run::output::Sources;

use super::arguments::{Waivers, load_without_warnings};
use super::terminal::{BOLD, Format, Table, Terminal, count, printable};

#[derive(clap::Args)]
pub struct Args {
    /// What `terraform show -json` prints for a plan or a state; `-` for standard input
    file: PathBuf,
    /// The cluster's spec, if it has one, for its exact requirements and its waivers
    #[arg(long)]
    spec: Option<PathBuf>,
    /// The root module's directory, to give findings line numbers and tell inline rules apart [default: the file's directory]
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// The pod network of a self-built cluster; `other` is assumed to need all traffic between nodes [default: inferred from the plan's firewall rules and startup scripts]
    #[arg(long, value_enum, conflicts_with = "spec")]
    cni: Option<Cni>,
    #[command(flatten)]
    waivers: Waivers,
    #[command(flatten)]
    impact: impact::Flags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Cni {
    CalicoIpip,
    CalicoVxlan,
    Other,
}

pub fn run(args: &Args, terminal: &mut Terminal) -> Result<()> {
    let spec = args.spec.as_deref().map(load_without_warnings).transpose()?;
    let (mut document, source) = file::read(&args.file)?;
    let directory = args.source.as_deref().or(args.file.parent()).unwrap_or(Path::new(""));
    terraform_files::read(&mut document, directory);
    let pod_network = args.cni.map(|cni| match cni {
        Cni::CalicoIpip => PodNetwork::Calico { encapsulation: Encapsulation::Ipip, mtu: None },
        Cni::CalicoVxlan => PodNetwork::Calico { encapsulation: Encapsulation::Vxlan, mtu: None },
        Cni::Other => PodNetwork::None,
    });
    let mut report = audit::audit(&document, Context { spec: spec.as_ref(), pod_network });
    // A spec's waivers cover all its root modules, so one that is unused here may be used in another.
    if let Some(spec) = &spec {
        report.waive(spec.waivers());
    }
    let unused = report.waive(&args.waivers.waive);

    let sources = Sources::of(directory, report.findings.iter().map(|finding| finding.address.as_str()));
    let mut diagnostics = Diagnostics::default();
    for finding in report.findings.iter().filter(|finding| finding.waived.is_none()) {
        diagnostics.push(Diagnostic { span: sources.place(&finding.address), ..finding.diagnostic() });
    }
    let changes = impact::of(&document, &source, &args.impact, &mut diagnostics)?;
    let mut warn =
        |code, message: &str, help: &str| diagnostics.push(Diagnostic::warning(code, message, help));
    for waiver in unused {
        let message = format!("there is no {} finding to waive for `{}`", waiver.code, waiver.reason);
        warn(Code::UnusedWaiver, &message, "remove the waiver, or correct its address");
    }
    if args.source.is_some() && !directory.is_dir() {
        let message =
            format!("there is no directory {}, so findings have no line numbers", directory.display());
        warn(Code::Io, &message, "name the root module that was planned");
    }
    if report.clusters.is_empty() {
        // A root module of Kubernetes resources is audited although it has no cluster.
        if !document.resources.iter().any(|resource| resource.kind.starts_with("kube")) {
            let message = "the audit recognises no cluster here, so it checked no flows and no IAM roles";
            let help =
                "audit the root module that creates the cluster; docs/guides/audit.md says how one is found";
            warn(Code::NoCluster, message, help);
        }
    } else if let Some(name) = spec.as_ref().map(Cluster::name)
        && report.clusters.iter().all(|cluster| cluster.name != name)
    {
        let message = format!("the spec is for `{name}`, which is not one of the clusters here");
        let help = "pass this cluster's spec, or none; the spec's waivers were still applied";
        warn(Code::NoCluster, &message, help);
    }

    let text = if terminal.format == Format::Sarif {
        format!("{:#}", sarif::log(&report, &sources, &args.file))
    } else {
        text(&report, changes.as_deref().map(impact::text).unwrap_or_default())
    };
    terminal.result(&text, json!(report));
    if let Some(changes) = &changes {
        terminal.result("", impact::json(changes));
    }
    terminal.report_or_fail(diagnostics)
}

fn text(report: &Report, impact: Vec<String>) -> String {
    let mut lines = Vec::new();
    for cluster in &report.clusters {
        let (name, address) = (printable(&cluster.name), printable(&cluster.address));
        let nodes = count(cluster.nodes.len(), "node group");
        lines.push(format!("{BOLD}{name}{BOLD:#} on {}: {address}, with {nodes}", cluster.platform));
    }
    if !report.flows.is_empty() {
        let rows = report.flows.iter().map(|flow| {
            let status = match flow.status {
                Answer::Yes => "open",
                Answer::No => "blocked",
                Answer::Unknown => "unknown",
            };
            [status, &flow.from, &flow.to, &flow.traffic, &flow.reason].map(str::to_owned)
        });
        let table = Table::new(["Status", "From", "To", "Traffic", "Why"], rows);
        lines.push(format!("\n{}\n", table.text(Format::Text)));
    }
    lines.extend(report.unknowns.iter().map(|question| printable(&format!("Cannot tell {question}."))));
    let (mut errors, mut warnings) = (0, 0);
    for Finding { code, severity, address, waived, .. } in &report.findings {
        match (waived, severity) {
            (Some(reason), _) => lines.push(printable(&format!("Waived {code} of {address}: {reason}"))),
            (None, Severity::Error) => errors += 1,
            (None, Severity::Warning) => warnings += 1,
        }
    }
    lines.extend(impact);
    let flows = |status| report.flows.iter().filter(|flow| flow.status == status).count();
    let (open, blocked, unknown) =
        (count(flows(Answer::Yes), "flow"), flows(Answer::No), flows(Answer::Unknown));
    let (errors, warnings) = (count(errors, "error"), count(warnings, "warning"));
    lines.push(format!("{open} open, {blocked} blocked, {unknown} unknown. {errors}, {warnings}."));
    lines.join("\n")
}
