//! `terrakeel kubeconfig`.

use std::time::Duration;

use serde_json::json;
use terrakeel_clients::kubeconfig::User;
use terrakeel_core::diagnostic::Result;
use terrakeel_run::output::keep_out_of_git;
use terrakeel_run::{Options, Person, Plugin};

use super::arguments::{
    Credentials, NamedCluster, Project, duration, reject_flag_if, reject_flag_outside_aws,
};
use super::request::request;
use super::terminal::Terminal;

const FETCH_TIMEOUT: Duration = Duration::from_mins(1);
const DEFAULT_VALIDITY: Duration = Duration::from_hours(8);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: Project,
    #[command(flatten)]
    named: NamedCluster,
    #[command(flatten)]
    credentials: Credentials,
    /// Add it to the file that kubectl reads, and select its context
    #[arg(long)]
    merge: bool,
    /// Get tokens from `aws eks get-token` instead of `terrakeel token`
    #[arg(long)]
    aws_cli: bool,
    /// With kubeadm, issue a certificate for this user, instead of giving out the admin's
    #[arg(long, value_name = "NAME", conflicts_with = "cluster", value_parser = subject)]
    user: Option<String>,
    /// A group of that user; repeat it for each
    #[arg(long, value_name = "NAME", requires = "user", value_parser = group)]
    group: Vec<String>,
    /// How long that certificate is valid, up to 720h. It cannot be revoked [default: 8h]
    #[arg(long, value_name = "DURATION", requires = "user", value_parser = validity)]
    ttl: Option<Duration>,
}

fn subject(name: &str) -> std::result::Result<String, &'static str> {
    if name.trim().is_empty() || name.contains(char::is_control) {
        return Err("write one line of text");
    }
    if name.starts_with("system:") || name.starts_with("kubeadm:") {
        return Err(
            "names that start with `system:` or `kubeadm:` belong to Kubernetes; bind one of your own under `access`",
        );
    }
    Ok(name.to_owned())
}

fn group(name: &str) -> std::result::Result<String, &'static str> {
    // kubeadm would read such a name as a list.
    if name.contains([',', '"']) {
        return Err("a group's name cannot have a comma or a quote; repeat `--group` for each");
    }
    subject(name)
}

fn validity(text: &str) -> std::result::Result<Duration, String> {
    let validity = duration(text)?;
    if !(Duration::from_mins(1)..=Duration::from_hours(720)).contains(&validity) {
        return Err("write a time from `1m` to `720h`".to_owned());
    }
    Ok(validity)
}

pub fn run(args: &Args, terminal: &mut Terminal) -> Result<()> {
    let plugin = if args.aws_cli { Plugin::AwsCli } else { Plugin::Terrakeel };
    let kubeconfig = if let Some(name) = &args.named.cluster {
        let identity = args.credentials.in_region(args.named.region.as_deref());
        terrakeel_run::eks_kubeconfig(terminal.clients(), name, None, &identity, plugin)?
    } else {
        let (cluster, output) = args.project.open_without_warnings()?;
        let identity = args.credentials.for_cluster(&cluster)?;
        reject_flag_outside_aws(&cluster, "--aws-cli", args.aws_cli)?;
        reject_flag_if(cluster.platform(), "--user", args.user.is_some() && cluster.on_aws().is_some())?;
        let validity = args.ttl.unwrap_or(DEFAULT_VALIDITY);
        let person = args.user.clone().map(|name| Person { name, groups: args.group.clone(), validity });
        let (options, mut summaries) = (Options { timeout: FETCH_TIMEOUT, ..Options::default() }, Vec::new());
        let request = request(&cluster, output, options, terminal, &mut summaries);
        terrakeel_run::kubeconfig(request, &identity, plugin, person.as_ref())?
    };

    let context = &kubeconfig.name;
    if args.merge {
        let path = kubeconfig.merge_into(None)?;
        if !matches!(kubeconfig.user, User::Plugin { .. }) {
            keep_out_of_git(&path, &args.project.spec)?;
        }
        let path = path.display().to_string();
        terminal.result(
            &format!("Selected context {context} in {path}"),
            json!({ "context": context, "file": path }),
        );
    } else {
        let yaml = kubeconfig.to_yaml();
        terminal.result(&yaml, json!({ "context": context, "kubeconfig": yaml }));
    }
    Ok(())
}
