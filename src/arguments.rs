//! Arguments that several commands share.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use terrakeel_clients::aws::Identity;
use terrakeel_core::cluster::{Cluster, Waiver};
use terrakeel_core::diagnostic::{Code, Diagnostic, Result};
use terrakeel_run::output::OutputDirectory;
use terrakeel_run::{Options, spec_file};

use super::terminal::Terminal;

pub const DEFAULT_SPEC: &str = "cluster.yaml";

/// Reports the spec's warnings, and fails with its errors.
pub fn load(spec: &Path, terminal: &mut Terminal) -> Result<Cluster> {
    match spec_file::load(spec) {
        (Some(cluster), warnings) => {
            terminal.report(warnings);
            Ok(cluster)
        }
        (None, errors) => Err(errors),
    }
}

/// For commands that do not apply the spec, where its warnings are irrelevant.
pub fn load_without_warnings(spec: &Path) -> Result<Cluster> {
    spec_file::load_as_it_runs(spec)
}

#[derive(clap::Args)]
pub struct Project {
    /// The cluster's spec
    #[arg(default_value = DEFAULT_SPEC)]
    pub spec: PathBuf,
    /// The output directory [default: beside the spec, named after the cluster]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

impl Project {
    pub fn open(&self, terminal: &mut Terminal) -> Result<(Cluster, OutputDirectory)> {
        self.with_output(load(&self.spec, terminal)?)
    }

    pub fn open_without_warnings(&self) -> Result<(Cluster, OutputDirectory)> {
        self.with_output(load_without_warnings(&self.spec)?)
    }

    pub fn output_path(&self, cluster: &str) -> PathBuf {
        self.out.clone().unwrap_or_else(|| self.spec.with_file_name(cluster))
    }

    fn with_output(&self, mut cluster: Cluster) -> Result<(Cluster, OutputDirectory)> {
        let mut output = OutputDirectory::open(self.output_path(cluster.name()), &cluster)?;
        output.require_owner(&self.spec, cluster.name())?;
        output.name_workers(&mut cluster);
        Ok((cluster, output))
    }
}

#[derive(clap::Args)]
pub struct NamedCluster {
    /// Any EKS cluster's name, instead of a spec
    #[arg(long, value_name = "NAME", conflicts_with_all = ["spec", "out"])]
    pub cluster: Option<String>,
    /// The region of `--cluster` [default: as for the AWS CLI]
    #[arg(long, requires = "cluster")]
    pub region: Option<String>,
}

pub fn reject_flag_outside_aws(cluster: &Cluster, flag: &str, is_given: bool) -> Result<()> {
    reject_flag_if(cluster.platform(), flag, is_given && cluster.on_aws().is_none())
}

pub fn reject_flag_if(platform: impl Display, flag: &str, has_no_effect: bool) -> Result<()> {
    if has_no_effect {
        let message = format!("`{flag}` has no effect on {platform}");
        return Err(Diagnostic::error(Code::IneffectiveField, message, "leave it out").into());
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct EngineFlag {
    /// `tofu`, `terraform`, or a path [default: the first of the two on PATH that is 1.10 or later]
    #[arg(long, env = "TERRAKEEL_ENGINE")]
    pub engine: Option<String>,
}

impl EngineFlag {
    pub fn options(&self, timeout: Duration) -> Options {
        Options { engine: self.engine.clone(), timeout, ..Options::default() }
    }
}

#[derive(clap::Args)]
pub struct RunFlags {
    #[command(flatten)]
    terraform: EngineFlag,
    /// The timeout of each wait, such as for nodes or for a drain
    #[arg(long, default_value = "15m", value_parser = duration)]
    timeout: Duration,
    /// With kubeadm, continue without the hosts that are unreachable
    #[arg(long)]
    skip_unreachable: bool,
    /// Continue without the Lease and the checks that need the Kubernetes API, to repair a cluster whose API is down
    #[arg(long)]
    skip_lease: bool,
}

impl RunFlags {
    pub fn options(&self) -> Options {
        let Self { timeout, skip_unreachable, skip_lease, .. } = *self;
        Options { skip_unreachable, skip_lease, ..self.terraform.options(timeout) }
    }
}

#[derive(clap::Args)]
pub struct Waivers {
    /// Accept a finding of the audit; repeat it for each
    #[arg(long, value_name = "CODE[:ADDRESS]=REASON")]
    pub waive: Vec<Waiver>,
}

#[derive(clap::Args)]
pub struct ChangeFlags {
    /// Update the pins: AMIs and EKS add-ons to those that AWS now recommends, charts to the versions built into this terrakeel, and kops to the one on PATH
    #[arg(long)]
    update: bool,
    /// Show old and new values, with secrets masked
    #[arg(long)]
    diff: bool,
    /// Accept the outage or the loss of data that the plan lists under this address; repeat it for each
    #[arg(long, value_name = "ADDRESS")]
    allow_destroy: Vec<String>,
    #[command(flatten)]
    waivers: Waivers,
    #[command(flatten)]
    run_flags: RunFlags,
}

impl ChangeFlags {
    pub fn options(&self) -> Options {
        Options {
            update: self.update,
            diff: self.diff,
            allow_destroy: self.allow_destroy.clone(),
            waivers: self.waivers.waive.clone(),
            ..self.run_flags.options()
        }
    }
}

#[derive(clap::Args)]
pub struct Credentials {
    /// The AWS profile to use
    #[arg(long)]
    profile: Option<String>,
    /// An IAM role to assume, instead of the spec's `aws.assumeRole`
    #[arg(long, value_name = "ARN")]
    role: Option<String>,
}

impl Credentials {
    pub fn for_cluster(&self, cluster: &Cluster) -> Result<Identity> {
        reject_flag_outside_aws(cluster, "--profile", self.profile.is_some())?;
        reject_flag_outside_aws(cluster, "--role", self.role.is_some())?;
        let mut identity = self.in_region(cluster.region());
        identity.role = identity.role.or_else(|| cluster.on_aws()?.assume_role.clone());
        Ok(identity)
    }

    pub fn in_region(&self, region: Option<&str>) -> Identity {
        Identity { region: region.map(str::to_owned), profile: self.profile.clone(), role: self.role.clone() }
    }
}

pub fn duration(text: &str) -> std::result::Result<Duration, String> {
    let parsed = text.parse::<jiff::SignedDuration>().ok().and_then(|duration| duration.try_into().ok());
    parsed.ok_or_else(|| "write it like `90s`, `15m` or `1h`".to_owned())
}
